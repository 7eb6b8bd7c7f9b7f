# Completion of the rddfs commands for bash. Options come from --help, so they are never out of date.

_rddfs() {
    local command=$1 word=$2 previous=$3 choices=

    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $previous:$word in
    --ctl:* | --cache-dir:*) compopt -o dirnames ;;
    --python:* | --py-files:*) compopt -o default ;;
    --master:*) choices='local spark:// yarn' ;;
    --cache-memory:* | --cache-disk:* | --task-memory:* | --workers:* | --live:* | --conf:* | -o:*) ;;
    *:-*) choices=$("$command" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u) ;;
    *)
        case ${command##*/} in
        rddfs-cache) choices='info verify clear' ;;
        rddfs-submit) compopt -o default ;;
        *) compopt -o dirnames ;;
        esac
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _rddfs rddfs rddfs-submit rddfs-top rddfs-cache
