#!/usr/bin/env bash
# The manners that the CLI promises, checked of every command. cli_test.sh has the messages.
source tests/support/script.sh

# How to run each command: IN is a trace and OUT a file. Then what it prints when given no -o.
table() {
    cat <<'TABLE'
summary IN|figures
explain IN|figures
leaks IN|figures
diff IN IN|figures
check IN --max gc.cycles=1000|figures
goroutines IN|figures
tune IN|figures
dump IN|figures
pprof -o OUT IN|binary
export --format go -o OUT IN|binary
export --format perfetto -o OUT IN|binary
report -o OUT IN|page
plot --kind heap -o OUT IN|folder
record -o OUT -- PROGRAM|binary
recover -o OUT RING|binary
TABLE
}

expect_equal "$("$weft" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort)" \
    "$(table | cut -d ' ' -f 1 | sort -u)"

folder="$scratch/it's \"größer\" & more"
mkdir "$folder"
cp "$BUILD/tests/programs/tour" "$folder/program"
"$weft" record -o "$folder/trace" -- "$folder/program" >/dev/null 2>&1
(WEFT_RING=4MiB WEFT_RING_FILE=$folder/ring "$folder/program" die - || true) 2>/dev/null

# A locale with a decimal comma, which needs no locale sources to make.
printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' >"$scratch/numbers"
localedef -c -i "$scratch/numbers" "$scratch/comma" 2>/dev/null || true

# words_of LINE OUT: sets `words`.
words_of() {
    local word
    words=("$weft")
    for word in $1; do
        case $word in
        IN) word=$folder/trace ;;
        RING | PROGRAM) word=$folder/${word,,} ;;
        OUT) word=${2-} ;;
        esac
        words+=("$word")
    done
}

on_terminal() {
    SHELL=bash TERM=xterm script -qec "${*@Q}" /dev/null </dev/null
}

every_command() {
    local name=${1%% *} typo
    typo=${name:0:1}${name:2:1}${name:1:1}${name:3}
    expect_exit 2 "did you mean '$name'" "$weft" "$typo"
    expect_exit 2 "did you mean --help" "$weft" "$name" --hepl
    expect_equal "" "$(cat "$scratch/out")"
}

prints_figures() {
    words_of "$1"
    expect_exit 0 '' "${words[@]}"
    [ -s "$scratch/out" ] || fail "$1 printed nothing"
    ! grep $'[\033\r]' "$scratch/out" "$scratch/err" || fail "$1 has colour or progress in a file"
    ! grep '^weft:' "$scratch/out" || fail "$1 has a message among its results"
    LOCPATH=$scratch LC_ALL='' LC_NUMERIC=comma "${words[@]}" 2>/dev/null | cmp - "$scratch/out"
    ! NO_COLOR=1 on_terminal "${words[@]}" | grep -E $'\033\\[[0-9;]*m' || fail "$1 ignores NO_COLOR"
    "${words[@]}" --json --from 0 --to '1 min' | jq -es 'length > 0' >/dev/null
}

# Descriptor 3 is a pipe whose only reader has gone.
mkfifo "$scratch/pipe"
exec 4<>"$scratch/pipe"
exec 3>"$scratch/pipe" 4<&-

# Nobody reads the pipe, whether SIGPIPE is ignored, as under systemd, or not.
closed_pipe_is_quiet() {
    local signal
    words_of "$1" -
    for signal in --default-signal=PIPE --ignore-signal=PIPE; do
        env $signal "${words[@]}" >&3 2>"$scratch/err" || true
        ! grep -i pipe "$scratch/err" || fail "$1 complains of a closed pipe"
    done
}

writes_a_file() {
    words_of "$1" "$folder/out"
    echo old >"$folder/out"
    ! (ulimit -f 0 && "${words[@]}" 2>&1) | cat >/dev/null || fail "$1 wrote with no room"
    expect_equal "old out program ring trace" "$(cat "$folder/out") $(cd "$folder" && shopt -s dotglob && echo *)"
    expect_exit 0 '' "${words[@]}"
    [ "$(wc -c <"$folder/out")" -gt 100 ] || fail "$1 wrote nothing"
    words_of "$1" "${words[-1]}"
    expect_exit 2 'would be overwritten' "${words[@]}"
}

while IFS='|' read -r line output; do
    every_command "$line"
    case $output in
    figures) prints_figures "$line" ;;
    page | binary) writes_a_file "$line" ;;&
    binary)
        words_of "$line" -
        [[ $(on_terminal "${words[@]}") == *garble* ]] || fail "$line wrote to a terminal"
        ;;
    folder)
        words_of "$line" "$scratch/plot's größe"
        expect_exit 0 '' "${words[@]}"
        LOCPATH=$scratch LC_ALL='' LC_NUMERIC=comma "${words[@]}" -o "$scratch/comma-plots" >/dev/null
        diff -r "$scratch/plot's größe" "$scratch/comma-plots"
        ;;
    esac
    [[ $output == folder || $line == record* ]] || closed_pipe_is_quiet "$line"
done < <(table)
