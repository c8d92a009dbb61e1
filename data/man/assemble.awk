# Assembles a man page from its source, NAME.SECTION.in, so that a passage which several pages
# share is written once and every installed page is still whole. A source is roff, with these
# additions:
#
#   @include FILE       stands for the lines of shared/FILE
#   @define NAME TEXT   makes each later @NAME@ stand for TEXT
#   @example ... @end   encloses plain text, which is shown as it is written
#
# The caller sets the variables `shared` (that directory), `version`, `date` and `docdir`. The
# last three are @VERSION@, @DATE@ and @DOCDIR@.

BEGIN {
    # A formatter may print the last five as typographic signs, which no shell or compiler takes.
    escape["\\"] = "\\e"
    escape["-"] = "\\-"
    escape["'"] = "\\(aq"
    escape["`"] = "\\(ga"
    escape["^"] = "\\(ha"
    escape["~"] = "\\(ti"

    text["VERSION"] = version
    text["DATE"] = date
    text["DOCDIR"] = literal(docdir)
}

function fail(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message > "/dev/stderr"
    exit 1
}

# gsub is of no use here, because it would interpret roff's backslashes in the text.
function expand(line,    done, name) {
    done = ""
    while (match(line, /@[A-Z_]+@/)) {
        name = substr(line, RSTART + 1, RLENGTH - 2)
        if (!(name in text))
            fail("@" name "@ is not defined")
        done = done substr(line, 1, RSTART - 1) text[name]
        line = substr(line, RSTART + RLENGTH)
    }
    return done line
}

function literal(line,    done, i, character) {
    # A line that starts with a dot would be a request.
    done = (line ~ /^\./) ? "\\&" : ""
    for (i = 1; i <= length(line); i++) {
        character = substr(line, i, 1)
        done = done ((character in escape) ? escape[character] : character)
    }
    return done
}

function insert(path,    line, status) {
    while ((status = (getline line < path)) > 0)
        process(line)
    if (status < 0)
        fail("cannot read " path)
    close(path)
}

function process(line,    word) {
    split(line, word, " ")
    if (word[1] == "@example") {
        in_example = 1
        print ".PP\n.RS 2\n.EX"
    } else if (word[1] == "@end") {
        in_example = 0
        print ".EE\n.RE"
    } else if (in_example) {
        print literal(line)
    } else if (word[1] == "@define") {
        sub(/^@define +[^ ]+ +/, "", line)
        text[word[2]] = line
    } else if (word[1] == "@include") {
        insert(shared "/" word[2])
    } else {
        print expand(line)
    }
}

{ process($0) }
