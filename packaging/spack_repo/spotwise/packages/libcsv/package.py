from spack.package import *
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Libcsv(AutotoolsPackage):
    """A small CSV parser in C, which Spack's own repository lacks."""

    homepage = "https://github.com/rgamble/libcsv"
    git = "https://github.com/rgamble/libcsv.git"

    license("LGPL-2.1-or-later")

    version("3.0.3", commit="b1d5212831842ee5869d99bc208a21837e4037d5")

    depends_on("c", type="build")
    for tool in ("autoconf", "automake", "libtool", "m4"):
        depends_on(tool, type="build")

    force_autoreconf = True  # a checkout's times make its generated files look stale
