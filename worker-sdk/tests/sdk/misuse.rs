/// Failing cases only, so that trybuild checks the dependencies and does not build them.
/// `TRYBUILD=overwrite` rewrites the expected errors.
#[test]
fn misuse_of_the_macros_gives_helpful_errors() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
