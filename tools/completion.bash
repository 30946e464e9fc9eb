# shellcheck shell=bash
# Completion for bash. It reads commands, options and test names from srdlab's own output.

_srdlab_words() {
    local srdlab=$1 word=$2 option=$3 command=${COMP_WORDS[1]}
    if [ "$COMP_CWORD" -eq 1 ]; then
        "$srdlab" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'
    elif [ "$option" = --filter ] || [ "$option" = --exclude ]; then
        "$srdlab" list | awk '$2 ~ /\// { print $2 }'
    elif [[ $word == -* ]]; then
        "$srdlab" "$command" --help | grep -E '^  -' | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -e '--.*'
    elif [[ $option =~ ^--[a-z-]+$ ]]; then
        "$srdlab" "$command" --help | sed -n "s/^  $option=\([a-z][a-z|]*\) .*/\1/p" | tr '|' ' '
    elif [ "$command" = bench ]; then
        "$srdlab" bench --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'
    fi
}

_srdlab() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    # Bash makes three words of --option=value.
    [ "$word" != = ] || word=
    [ "$option" != = ] || option=${COMP_WORDS[COMP_CWORD - 2]}
    mapfile -t COMPREPLY < <(compgen -W "$(_srdlab_words "$1" "$word" "$option" 2>/dev/null)" -- "$word")
}

complete -o default -F _srdlab srdlab
