# Completion of the rddfs commands for bash. Options come from --help, so they are never out of date.

# The datasets in the folder that --ctl has named.
_rddfs_datasets() {
    local script

    [[ ${COMP_LINE:-} =~ --ctl[=\ ]+([^ ]+) ]] || return 0
    for script in "${BASH_REMATCH[1]}"/[!_]*.{py,rdd.sh,rdd.sql}; do
        [[ ! -f $script ]] || sed -E 's/\.(py|rdd\.sh|rdd\.sql)$//' <<<"${script##*/}"
    done
}

_rddfs() {
    local command=$1 word=$2 previous=$3 choices=

    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $previous:$word in
    -C:* | --ctl:* | --cache-dir:*) compopt -o dirnames ;;
    --python:* | --py-files:* | --output:*) compopt -o default ;;
    -o:*) [[ ${command##*/} != rddfs-cat ]] || compopt -o default ;;
    --format:*) choices='text csv excel.csv tsv jsonl json parquet arrow' ;;
    --master:*) choices='local spark:// yarn' ;;
    --cache-memory:* | --cache-disk:* | --task-memory:* | --workers:* | --live:* | --conf:* | -e:*) ;;
    *:-*) choices=$("$command" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u) ;;
    *)
        case ${command##*/} in
        rddfs-cache) choices='info verify clear' ;;
        rddfs-cat) choices=$(_rddfs_datasets) && compopt -o default ;;
        rddfs-submit) compopt -o default ;;
        *) compopt -o dirnames ;;
        esac
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _rddfs rddfs rddfs-cat rddfs-shell rddfs-submit rddfs-top rddfs-cache
