// usage: uses_spotwise REFERENCE SPOTS OUT
#include <spotwise/jobs.hpp>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  try {
    spotwise::DeconvolveJob job;
    job.reference = argv[1];
    job.spatial = {argv[2]};
    job.out.folder = argv[3];
    spotwise::run(spotwise::Context({.log = spotwise::terminal_log()}), job);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
