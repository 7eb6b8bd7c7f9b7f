#!/usr/bin/env bats
# The size policy: a file that nobody has read yet must be a real file to every tool.

load ../helpers

# Makes mnt/numbers a file that was never read, with the bytes of `expected`. Its partitions end in
# the middle of any block that a tool might read.
unread() {
    VERSION=$((${VERSION:-0} + 1))
    script numbers "sc.parallelize(range($VERSION, 30000), 3)"
    seq "$VERSION" 29999 >expected
}

# agrees COMMAND: the command, with the file as $1, prints the same for ours as for a real one.
agrees() {
    unread
    bash -ec "$1" - expected >wanted
    timeout 20 bash -ec "$1" - mnt/numbers >got || fail "failed: $1"
    assert [ -s wanted ]
    cmp -s wanted got || fail "gave another answer: $1"
}

listed_size() {
    du -b mnt/numbers | cut -f1
}

# shellcheck disable=SC2016 # the inner shell expands $1
@test "text tools read an unread file rightly" {
    mount_rddfs
    agrees 'tail -n 25000 "$1"'
    agrees 'tail -c 10 <"$1"'
    agrees 'wc -c <"$1"'
    agrees 'tac "$1"'
    agrees 'sort -r "$1"'
    agrees 'grep 999 "$1"'
    agrees 'rg --mmap 999 "$1"'
    agrees 'sed -n "\$p" "$1"'
    agrees 'awk "END { print NR }" "$1"'
    agrees 'jq -s add "$1"'
    agrees 'less "$1"'
    agrees 'split -n 2/3 "$1"'
}

# shellcheck disable=SC2016 # the inner shell expands $1
@test "tools that compare and copy read an unread file rightly" {
    mount_rddfs
    agrees 'diff -q "$1" expected && echo same'
    agrees 'cmp -s "$1" expected && echo same'
    agrees '[ -s "$1" ] && echo full'
    agrees 'find "$1" ! -empty -printf %s'
    agrees 'cat "$1"'
    agrees 'cat "$1" >mnt/ctl/copy; cat mnt/ctl/copy'
    agrees 'cp -f "$1" copy; cat copy'
    agrees 'rsync -I "$1" copy; cat copy'
    agrees 'tar -Sc "$1" | tar -xO'
}

@test "Python reads an unread file rightly by every route" {
    mount_rddfs
    for route in 'out.write(open(path, "rb").read())' \
        'shutil.copyfile(path, "copy"); out.write(open("copy", "rb").read())' \
        'list(iter(lambda: os.sendfile(1, fd, None, 1 << 30), 0))' \
        'out.write(os.pread(fd, os.lseek(fd, 0, os.SEEK_END), 0))' \
        'out.write(mmap.mmap(fd, 0, access=mmap.ACCESS_COPY))'; do
        agrees "/usr/bin/python3 -c 'import mmap, os, shutil, sys
path, out = sys.argv[1], sys.stdout.buffer
fd = os.open(path, os.O_RDONLY)
$route' \"\$1\""
    done
}

@test "an empty result is empty to every tool" {
    mount_rddfs
    script nothing 'sc.parallelize(range(9), 3).filter(lambda n: n < 0)'

    assert [ ! -s mnt/nothing ]
    assert_equal "$(find mnt/nothing -empty)" mnt/nothing
    cmp mnt/nothing /dev/null
}

@test "small reports have true sizes too" {
    mount_rddfs
    unread

    for report in explain lineage.dot status persist; do
        tar -c "mnt/numbers.rdd/$report" | tar -xO >copy
        assert [ -s copy ]
        assert_equal "$(cat copy)" "$(cat "mnt/numbers.rdd/$report")"
    done
    assert_equal "$(tail -1 mnt/numbers.rdd/persist)" NONE
    assert_stat partitions_computed 0
}

@test "make rebuilds when a derived file changes, and only then" {
    seq 3 >source/input
    mount_rddfs
    script copy 'sc.textFile("input")'
    printf 'report: mnt/copy\n\t@wc -l <$< | tee $@\n' >Makefile

    assert_equal "$(MAKEFLAGS='' make -s)" 3
    MAKEFLAGS='' make -q
    eventually eval 'touch clock; [[ clock -nt report ]]'
    echo 4 >>source/input
    assert_equal "$(MAKEFLAGS='' make -s)" 4
}

@test "a lister sees 0 until someone has computed the size" {
    mount_rddfs
    unread

    assert_equal "$(listed_size)" 0
    assert_stat partitions_computed 0
    assert_equal "$(stat -c %s mnt/numbers)" "$(stat -c %s expected)"
    assert_equal "$(listed_size)" "$(stat -c %s expected)"
    assert_stat partitions_computed 3
}

@test "--lister and --streamer add programs, even with long names" {
    cp "$(command -v stat)" a-lister-with-a-long-name
    mount_rddfs --lister a-lister-with-a-long-name --streamer find
    unread

    assert_equal "$(./a-lister-with-a-long-name -c %s mnt/numbers)" 0
    assert_equal "$(find mnt/numbers -printf %s)" $((1 << 40))
    assert_stat partitions_computed 0
}

@test "--exact-sizes gives listers the true size" {
    mount_rddfs --exact-sizes
    unread

    assert_equal "$(listed_size)" "$(stat -c %s expected)"
}

# counts_rows MODULE EXPRESSION: a library, if $BENCH_PYTHON has it, sees all of an unread CSV.
counts_rows() {
    local python=${BENCH_PYTHON:-/usr/bin/python3}

    "$python" -c "import importlib.util as u; exit(not u.find_spec('${1%.*}'))" ||
        skip "$python has no $1; BENCH_PYTHON names another, as in make test-spark"
    mount_rddfs
    script rows.csv 'sc.range(200000, numSlices=3).map(lambda n: {"n": n, "text": f"row {n}"})'
    run --separate-stderr -0 "$python" -c "import $1; path = 'mnt/rows.csv'; print($2)"
    assert_output 200000
}

@test "pandas reads an unread file" {
    counts_rows pandas 'len(pandas.read_csv(path))'
}

@test "DuckDB reads an unread file" {
    counts_rows duckdb 'len(duckdb.read_csv(path).fetchall())'
}

@test "Polars reads an unread file" {
    counts_rows polars 'len(polars.read_csv(path))'
}

@test "Spark reads an unread file" {
    SPARK_LOCAL_IP=127.0.0.1 counts_rows pyspark.sql \
        'pyspark.sql.SparkSession.builder.getOrCreate().read.csv(path, header=True).count()'
}

# A recent cat, as far as the size policy can tell: it is told 1 TiB, and the kernel copies for it.
# With `twice`, it asks again while the copy waits.
copy_as_cat() {
    timeout 20 /usr/bin/python3 - "$@" <<'END'
import ctypes, os, sys, threading
ctypes.CDLL(None).prctl(15, b"cat")
call, path, copy, *twice = sys.argv[1:]
file, out, pipe = os.open(path, os.O_RDONLY), os.open(copy, os.O_WRONLY | os.O_CREAT), os.pipe()
assert os.fstat(file).st_size == 1 << 40

def ask_again():
    with open("gate", "w"):
        os.fstat(file)
if twice:
    threading.Thread(target=ask_again).start()

copy_some = {
    "splice": lambda: (size := os.splice(file, pipe[1], 1 << 16)) and os.splice(pipe[0], out, size),
    "sendfile": lambda: os.sendfile(out, file, None, 1 << 20),
    "copy_file_range": lambda: os.copy_file_range(file, out, 1 << 20)}[call]
while copy_some():
    pass
END
}

@test "a cat that has the kernel copy for it gets the bytes, and then the end" {
    mount_rddfs
    for call in splice sendfile copy_file_range; do
        unread
        copy_as_cat "$call" mnt/numbers "mnt/ctl/$call" # The last works only within a filesystem.
        cmp "$CTL/$call" expected
    done

    mkfifo gate
    script late 'sc.range(1, numSlices=1).map(lambda _: open("../gate").read() + "late")'
    copy_as_cat splice mnt/late copy twice
    cmp copy <(echo late)
}
