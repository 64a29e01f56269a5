library(testthat)
library(spotwise)

test_check("spotwise")
