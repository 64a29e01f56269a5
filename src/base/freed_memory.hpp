#pragma once
#include <malloc.h>

namespace spotwise {

/// The C library keeps much of it, and all of it once SuperLU_DIST, which PETSc may bring, has changed its settings.
inline void release_freed_memory() { malloc_trim(0); }

}  // namespace spotwise
