_rjvm_jit() {
    # Bash splits words at ':' and '=', so they are taken from the line. $2 is the part that a reply replaces.
    local line=${COMP_LINE:0:COMP_POINT} before word value offer=(-f)
    word=${line##* }
    value=$word
    read -r -a before <<<"${line%"$word"}"
    case $word in
        # joined values
        -*) offer=(-W 'OPTIONS') ;;
    esac
    case ${before[-1]} in
        # separate values
    esac
    if [[ ${offer[0]} != -W ]]; then
        value=$2
        compopt -o filenames 2>/dev/null
    fi
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$value")
    COMPREPLY=("${COMPREPLY[@]#"${value%"$2"}"}")
    if [[ ${COMPREPLY[0]-} == @(*[:=]|-D|-Xm[sx]|-Xss) ]]; then compopt -o nospace 2>/dev/null; fi
    return 0
}
complete -F _rjvm_jit rjvm-jit
