# Assembles a man page from its source, NAME.SECTION.in, so that a passage which several pages
# share is written once and every installed page is still whole.
#
#   @include FILE       stands for the lines of shared/FILE
#   @define NAME TEXT   makes each later @NAME@ stand for TEXT
#
# The caller sets the variables `shared` (that directory), `version` and `date`. The last two
# are @VERSION@ and @DATE@.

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

function insert(path,    line, status) {
    while ((status = (getline line < path)) > 0)
        print expand(line)
    if (status < 0)
        fail("cannot read " path)
    close(path)
}

BEGIN {
    text["VERSION"] = version
    text["DATE"] = date
}
$1 == "@define" {
    name = $2
    sub(/^@define +[^ ]+ +/, "")
    text[name] = $0
    next
}
$1 == "@include" {
    insert(shared "/" $2)
    next
}
{ print expand($0) }
