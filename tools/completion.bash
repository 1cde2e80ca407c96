# shellcheck shell=bash
# Completes callcap's commands and options from its own --help.
_callcap() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command=${COMP_WORDS[1]} choices=""
  [[ ! $command =~ ^(cc|c\+\+|fc|cargo)$ ]] || command=flags
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$1" --help | sed -nE '/^Subcommands/I,/^$/s/^  ([^ ]+).*/\1/p')"
  elif [[ $previous == --view || $previous == --format || $previous == --mode ]]; then
    choices=$("$1" "$command" --help | sed -nE "s/^ +$previous [A-Z]+ +//p" | sed -E 's/\([^)]*\)|,| or / /g')
  elif [[ $word == -* ]]; then
    choices=$("$1" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}
complete -o default -F _callcap callcap
