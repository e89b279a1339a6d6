# Turns one command's --help into a section of the man page.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return text ~ /^\./ ? "\\&" text : text
}

# A paragraph with an indented line or with columns keeps its layout.
function end_paragraph() {
    if (paragraph != "")
        printf (laid_out ? ".PP\n.EX\n%s.EE\n" : ".PP\n%s"), paragraph
    paragraph = ""
    laid_out = 0
}

NR == 1 {
    sub(/^Usage: /, "")
    print ".SS " name
    print "\\fB" roff($0) "\\fR"
    next
}

/^Options:$/ { in_options = 1; next }
/^$/ { in_options = 0; end_paragraph(); next }

in_options && /--help / { next }

in_options && match($0, /^ +(-., )?--[^ ]+( [A-Z][A-Z=,.]+)? +/) {
    option = substr($0, 1, RLENGTH)
    description = substr($0, RLENGTH + 1)
    gsub(/^ +| +$/, "", option)
    printf ".TP\n\\fB%s\\fR\n%s\n", roff(option), roff(description)
    next
}

{
    if (/  /)
        laid_out = 1
    paragraph = paragraph roff($0) "\n"
}

END { end_paragraph() }
