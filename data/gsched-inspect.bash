# shellcheck shell=bash
# Completion for gsched-inspect. The options come from the program's own help.

_gsched_inspect() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words

  [[ $command == -* ]] && command=devices
  if ((COMP_CWORD == 1)); then
    words="devices kernel ops pack plan run --help --version"
  elif [[ $previous == --effort ]]; then
    words="default max"
  elif [[ $previous == --precision ]]; then
    words="exact half"
  elif [[ $previous == --tile ]]; then
    words="h,w"
  elif [[ $previous == --shader ]]; then
    # Only compiling tells the nodes' names, and a file's name would be wrong.
    compopt +o default 2>/dev/null
  elif [[ $previous == --device ]]; then
    words="cpu gpu gpu0 gpu1"
  elif [[ $previous == -I || $previous == --include ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -d -- "$current")
    return
  elif [[ $current == -* ]]; then
    words=$("$1" "$command" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
  elif [[ $command == ops ]]; then
    words=$("$1" ops | sed -n '2,/^$/s/ .*//p')
  fi
  # With no word, bash completes file names, also after the "=" of NAME=FILE.
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _gsched_inspect gsched-inspect
