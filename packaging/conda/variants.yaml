python: ["3.13"]
libdeflate: ["1.25"] # the libtiff that matplotlib brings has no build for a later one yet
