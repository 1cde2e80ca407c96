fn main() {
    cc::Build::new().file("src/visit.c").compile("visit");
    cc::Build::new().cpp(true).file("src/squares.cpp").compile("squares");
}
