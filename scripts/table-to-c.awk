# Turns a table in data/ into C initialisers. The first row names the fields.
BEGIN { FS = "\t" }
/^#/ || /^$/ { next }
!columns { columns = split($0, field, "\t"); next }
NF != columns {
    printf "%s:%d: expected %d columns, found %d\n", FILENAME, FNR, columns, NF > "/dev/stderr"
    exit 1
}
{
    row = ""
    for (i = 1; i <= NF; i++)
        row = row "." field[i] " = " ($i ~ /^[0-9]/ ? $i : "\"" $i "\"") ", "
    print "{" row "},"
}
