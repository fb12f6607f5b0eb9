# Bash completion for probe. All that it offers comes from the command's own --help.

# The first words of the indented lines that are not flags: commands, or a command's actions.
_probe_listed() {
    sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$1"
}

# Prints a flag's placeholder, and then the words that its description offers.
_probe_values() {
    awk -v flag="$2" '
        is_inside && /^   / {
            if (is_list) print $1; else text = text " " $0
            next
        }
        { is_inside = 0 }
        !is_found && /^  -/ && match($0, "^  (-., )?" flag "(, --[a-z-]+)? [^ ]+") {
            count = split(substr($0, 1, RLENGTH), words, " ")
            print words[count]
            text = substr($0, RLENGTH + 1)
            is_found = is_inside = 1
            is_list = text == ""
        }
        NR == 1 && match($0, "\\[" flag " [^] ]+") {
            in_usage = substr($0, RSTART + length(flag) + 2, RLENGTH - length(flag) - 2)
        }
        END {
            if (!is_found) print in_usage
            gsub(/PROBE_[A-Z_]+|\([^)]*\)/, "", text)
            count = split(text, choices, / *(, +or|,| or) +/)
            for (i = 1; i <= count; i++) {
                if (choices[i] !~ /^ *[a-z][a-z0-9-]* *$/) break
                if (count > 1) print choices[i]
            }
        }' <<<"$1"
}

_probe_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_probe_complete_value() {
    local placeholder=${1%%$'\n'*}
    case $placeholder in
    FILE) _filedir ;;
    FOLDER) _filedir -d ;;
    PID) _pids ;;
    *) _probe_offer "$(tr '|' '\n' <<<"$1" | grep '^ *[a-z]')" ;;
    esac
}

_probe() {
    local cur prev words cword split
    _init_completion -s || return
    local program=${words[0]/#\~\//$HOME/} help
    if ((cword == 1)); then
        _probe_offer "$(_probe_listed "$("$program" --help 2>/dev/null)") --help --version"
        return
    fi
    help=$("$program" "${words[1]}" --help 2>/dev/null) || return
    local usage=${help%%$'\n'*} operands=0 index
    # In COMP_WORDS, --flag=value is three words.
    for ((index = 2; index <= COMP_CWORD; index++)); do
        local word=${COMP_WORDS[index]} before=${COMP_WORDS[index - 1]}
        if [[ $before != -- ]]; then
            [[ $word == [-=:]* || $before == [=:] ]] && continue
            [[ $before == -* && $(_probe_values "$help" "$before") ]] && continue
        fi
        if [[ $usage == *'-- COMMAND'* ]]; then
            _command_offset "$index"
            return
        fi
        ((++operands))
    done
    local values=
    [[ $prev == -* ]] && values=$(_probe_values "$help" "$prev")
    if [[ $values ]]; then
        _probe_complete_value "$values"
    elif [[ $cur == -* ]]; then
        _probe_offer "$(grep -o -e '--[a-z][a-z-]*' <<<"$help --help" | sort -u)"
    elif [[ $usage != "Usage: probe ${words[1]} PID"* ]]; then
        _filedir
    elif ((operands == 1)); then
        _pids
    elif ((operands == 2)); then
        _probe_offer "$(_probe_listed "$help")"
    fi
}

complete -F _probe probe
