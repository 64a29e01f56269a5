include(${CMAKE_CURRENT_LIST_DIR}/spotwiseTargets.cmake)
