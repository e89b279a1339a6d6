#!/usr/bin/env bash
# The man page, and the completions as each shell offers them.
. tests/support/script.sh

share=$BUILD/share
cd "$scratch"
touch app.trace

LC_ALL=C MANWIDTH=200 man --warnings -l "$share/weft.1" >page 2>warnings
expect_equal "" "$(cat warnings)"
for command in $("$weft" --help | awk '/^Commands:/, /^$/ { if (/^  /) print $1 }'); do
    sed -n "/^   $command\$/,/^   [a-z]/p" page >section
    grep -q "weft $command" section || fail "the man page lacks $command"
    for option in $("$weft" "$command" --help | grep -oP '^  (-., |    )\K--(?!help)\S+'); do
        grep -qE -- "^ +(-., )?$option\\>" section || fail "the man page lacks $command $option"
    done
done

offers_bash() (
    # shellcheck source=/dev/null
    . "$share/weft.bash"
    read -ra COMP_WORDS <<<"${1//=/ = }"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    set +e
    _weft
    echo "${COMPREPLY[@]:-$(compgen -f "${COMP_WORDS[-1]}")}"
)

offers_fish() {
    HOME=$scratch fish --no-config -c "source '$share/weft.fish'; complete -C '$1'"
}

# zsh completes only on a terminal: type the line and a tab, and have it echoed.
offers_zsh() {
    mkdir -p functions && cp "$share/weft.zsh" functions/_weft
    zsh -f -s "$1" <<'ZSH' | sed -n 's/^<\([^$]*\)>.*/\1/p'
zmodload zsh/zpty
zpty shell TERM=dumb zsh -f -i
zpty -w shell 'fpath=(./functions $fpath); autoload compinit; compinit -uD; weft() print -r "<$*>"'
zpty -w shell "$1"$'\t'
zpty -w shell exit
zpty -r shell
ZSH
}

while IFS='|' read -r typed wanted; do
    for shell in bash zsh fish; do
        offered=$("offers_$shell" "$typed" </dev/null)
        [[ $offered == *"$wanted"* ]] || fail "$shell: '$typed' gave '$offered', not '$wanted'"
    done
done <<'EOF2'
weft summ|summary
weft summary --js|--json
weft summary app|app.trace
weft pprof --kind cont|contention
weft pprof -k cont|contention
weft pprof --kind=cont|contention
weft pprof -o app|app.trace
weft plot --format p|png
EOF2
