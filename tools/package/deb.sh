#!/bin/bash
# deb.sh STAGE VERSION: packs what is installed in STAGE/debian/rddfs, into the folder above STAGE.
set -euo pipefail
umask 022

cd "$1"
version=$2 root=debian/rddfs architecture=$(dpkg --print-architecture)
binaries=("$root"/usr/bin/* "$root"/usr/lib/rddfs/rddfs/*.so)

strip --strip-unneeded "${binaries[@]}"
gzip -9n "$root"/usr/share/man/man*/*
mv "$root"/usr/share/doc/rddfs/{LICENSE,copyright}

# dpkg-shlibdeps wants to be in a source package.
echo 'Source: rddfs' >debian/control
mkdir "$root/DEBIAN"
libraries=$(dpkg-shlibdeps --warnings=0 -O "${binaries[@]}")

cat >"$root/DEBIAN/control" <<END
Package: rddfs
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The rddfs maintainers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, fuse3, python3 (>= 3.11), python3-cloudpickle
Section: utils
Priority: optional
Description: filesystem whose files are computed by PySpark-style scripts
 A script saved in the mount defines a file. The file is computed when it is
 read, cached, and kept current with its inputs.
END

# Another Python than the one we compiled for leaves bytecode of its own.
cat >"$root/DEBIAN/prerm" <<'END'
#!/bin/sh
set -e
find /usr/lib/rddfs /usr/lib/python3/dist-packages/rddfs -name __pycache__ -prune -exec rm -r {} +
END
chmod 755 "$root/DEBIAN/prerm"

package=$(realpath "../rddfs_${version}_$architecture.deb")
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
