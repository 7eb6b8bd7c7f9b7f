#compdef rddfs rddfs-cat rddfs-shell rddfs-submit rddfs-top rddfs-cache

local -a common=(
    '(- *)--help[show the help]'
    '(- *)--version[show the version]'
)
local -a cache=('--cache-dir=[disk cache and spills]:folder:_files -/')
local -a engine=(
    $cache
    '--cache-memory=[memory for the cache]:size'
    '--cache-disk=[disk for the cache]:size'
    '--task-memory=[what a task holds before it spills]:size'
    '--workers=[how many tasks run at once]:number'
    '--python=[the interpreter]:program:_files'
    '*--live=[inputs that are only appended to and rotated]:glob'
    '--py-files=[more to import from]:files:_sequence _files'
    '--no-native[leave all functions to CPython]'
    '--no-store[store no step unless it is persisted]'
    '--master=[where to compute]:URL:(local spark\:// yarn)'
    '*--conf=[a Spark setting]:KEY=VALUE'
)
local -a folders=(
    '-C[the source folder, or a mountpoint]:folder:_files -/'
    '--ctl=[where scripts are kept]:folder:_files -/'
)

case $service in
rddfs)
    _arguments $common $engine \
        '-f[stay in the foreground]' \
        '*-o[mount options]:options' \
        '--ctl=[where scripts are kept]:folder:_files -/' \
        '--quiet[do not explain failed reads on the terminal]' \
        '--exact-sizes[compute a size for whoever asks]' \
        '*--lister=[a program that only lists files]:program:_command_names' \
        '*--streamer=[a program that needs no size]:program:_command_names' \
        ':source:_files -/' ':mountpoint:_files -/'
    ;;
rddfs-cat)
    _arguments $common $engine $folders \
        '(1)-e[the script]:Python' \
        '(-o --output)'{-o,--output=}'[the file to replace]:file:_files' \
        '--format=[how records are written]:format:(text csv excel.csv tsv jsonl json parquet arrow)' \
        '(-f --follow)'{-f,--follow}'[go on as the inputs change]' \
        '--stats[end with the counters]' \
        '1:dataset or script:_files' '*::argument:_files'
    ;;
rddfs-shell)
    _arguments $common $engine $folders
    ;;
rddfs-submit)
    _arguments $common $engine ':script:_files -g "*.py(-.)"' '*::argument:_files'
    ;;
rddfs-top)
    _arguments $common '--once[print one frame]' ':mountpoint:_files -/'
    ;;
rddfs-cache)
    _arguments $common $cache ':command:(info verify clear)'
    ;;
esac
