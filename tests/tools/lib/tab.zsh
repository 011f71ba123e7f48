# Usage: zsh -f tab.zsh bash|zsh SETUP <LINES
#
# Types each line into that shell on a terminal, asks it to insert every completion, and prints
# the line as it then stands.
zmodload zsh/zpty

if [[ $1 == bash ]]; then
	zpty shell bash --norc --noprofile -i
	zpty -w shell "$2"'; show() { printf "\n<%s>%s</>\n" line "$READLINE_LINE"; READLINE_LINE=; }'
	zpty -w shell 'bind -x "\"\C-t\": show"; bind "\"\C-o\": insert-completions"'
else
	zpty shell zsh -f -i
	zpty -w shell "$2"'; show() { printf "\n<%s>%s</>\n" line "$BUFFER"; BUFFER=; }'
	zpty -w shell 'zle -N show; bindkey -e "^T" show; zle -C all complete-word _generic'
	zpty -w shell 'zstyle ":completion:all:*" completer _all_matches _complete'
	zpty -w shell 'zstyle ":completion:all:*" insert true; bindkey "^O" all'
fi
# While no line is being edited, the terminal itself would take these keys.
zpty -w shell 'stty -iexten; unset HISTFILE; printf "<%s>\n" ready'
zpty -r shell seen '*<ready>*' || exit 1

while IFS= read -r line; do
	zpty -wn shell "$line"$'\C-o\C-t'
	zpty -r shell seen '*<line>*</>*' || exit 1
	print -r -- "${${seen##*<line>}%%</>*}"
done
zpty -d shell
