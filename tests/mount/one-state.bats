#!/usr/bin/env bats
# Within one version, every use of an input sees the same state of it.

load ../helpers

setup() {
    make_folders
    seq 3 >"$SOURCE/log"
    mount_rddfs
}

GROW='def grow(name="log"):
    with open(name, "a") as file:
        file.write("more\n")'

@test "a log that grows between two uses is counted alike, however it is named and read" {
    ln -s log "$SOURCE/link"
    script counts <<END
$GROW
counts = [sc.textFile("log*").count()]
grow()
grow("log.1")
counts += [sc.textFile(name, 5).count() for name in ("log*", "./log", "link")]
[counts + [sc.csvFile("log", header=False).count()]]
END
    assert_equal "$(<mnt/counts)" $'3\t3\t3\t3\t3'
    assert_equal "$(cut -f 1 mnt/counts)" 5
}

@test "so it is through sc.rdd, before or after the script's own use" {
    script lines 'sc.textFile("log")'
    script total '[sc.rdd("lines").count()]'
    script after "$GROW"$'\nn = sc.textFile("log").count(); grow(); [(n, sc.rdd("total").first())]'
    script before "$GROW"$'\nn = sc.rdd("total").first(); grow(); [(n, sc.textFile("log").count())]'

    assert_equal "$(<mnt/after)" $'3\t3'
    assert_equal "$(<mnt/total)" 4
    assert_equal "$(<mnt/before)" $'4\t4'
    assert_equal "$(<mnt/total)" 5
}

@test "a dataset that has seen a later state runs again for a script that has seen an earlier one" {
    mkfifo "$WORK/counted" "$WORK/grown"
    script total '[sc.textFile("log").count()]'
    script both <<END
n = sc.textFile("log").count()
open("$WORK/counted", "w").close()
open("$WORK/grown").close()
[(n, sc.rdd("total").first())]
END
    cat mnt/both >out &
    cat "$WORK/counted"
    echo more >>"$SOURCE/log"
    assert_equal "$(<mnt/total)" 4
    : >"$WORK/grown"
    wait $!

    assert_equal "$(<out)" $'3\t3'
    assert_equal "$(<mnt/total)" 4
}

@test "an input that another process rewrites between two uses fails the read" {
    mkfifo "$WORK/counted" "$WORK/rewritten"
    script both <<END
n = sc.textFile("log").count()
open("$WORK/counted", "w").close()
open("$WORK/rewritten").close()
[n] + sc.textFile("log").collect()
END
    cat mnt/both >out 2>&1 &
    cat "$WORK/counted"
    seq 5 9 >"$SOURCE/log"
    : >"$WORK/rewritten"
    wait $! || true

    assert_regex "$(<out)" "Stale file handle"
}

@test "a script still reads back what it has itself written anew" {
    script scratch <<'END'
import os, tempfile
counts = []
for folder in "work", tempfile.mkdtemp(dir=os.environ.get("TMPDIR")):
    os.makedirs(folder, exist_ok=True)
    for size in 1, 2:
        for name in "same", f"new{size}":
            with open(f"{folder}/{name}", "w") as file:
                file.write("line\n" * size)
        counts.append(sc.textFile(folder).count())
    __import__("shutil").rmtree(folder)
[counts]
END
    assert_equal "$(<mnt/scratch)" $'2\t5\t2\t5'
}
