//! scripts/check-rust holds the calls of this program to those in ../calls.txt.
use std::collections::HashMap;
use std::fmt;
use std::hint::black_box;

extern "C" {
    fn visit_each(count: i32, visit: extern "C" fn(i32));
    fn last_square(count: i32) -> i32;
}

struct Square(u32);

impl Square {
    #[inline(never)]
    fn area(&self) -> u32 {
        black_box(self.0) * self.0
    }
}

impl fmt::Display for Square {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.area())
    }
}

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        black_box(1);
    }
}

#[inline(never)]
fn panics_if_even(number: u32) {
    let _guard = Guard;
    assert!(number % 2 == 1);
}

#[inline(never)]
fn goes_on() {
    black_box(2);
}

#[inline(never)]
fn worker() {
    for side in 0..1000 {
        Square(side).area();
    }
}

extern "C" fn called_back(index: i32) {
    black_box(unsafe { last_square(index + 1) });
}

#[inline(never)]
fn tally(count: u32) -> usize {
    let mut seen = HashMap::new();
    for side in 0..count {
        *seen.entry(Square(side % 999).to_string()).or_insert(0) += 1;
    }
    seen.len()
}

#[inline(never)]
fn checksum(count: u32) -> u32 {
    let rounds = if cfg!(feature = "slow") { 2 * count } else { count };
    (0..rounds).fold(0, |sum: u32, one| black_box(sum).wrapping_mul(31) ^ one)
}

#[inline(never)]
fn digest(count: u32) -> u32 {
    (0..count).fold(0, |sum: u32, one| black_box(sum).wrapping_mul(31) ^ one)
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    for number in 0..100 {
        black_box(std::panic::catch_unwind(|| panics_if_even(number)).is_ok());
        goes_on();
    }
    let threads: Vec<_> = (0..3).map(|_| std::thread::spawn(worker)).collect();
    for thread in threads {
        thread.join().unwrap();
    }
    unsafe { visit_each(20, called_back) };
    let sum = if cfg!(feature = "renamed") { digest } else { checksum };
    black_box(sum(black_box(50_000_000)));
    println!("{}", tally(100_000));
}

#[test]
fn tallies() {
    assert_eq!(tally(5), 5);
}
