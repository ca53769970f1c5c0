testthat::test_check("bellmix")
