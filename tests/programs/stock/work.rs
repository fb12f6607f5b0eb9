// A panic unwinds through `check` for every tenth value.
mod ledger {
    #[inline(never)]
    pub fn check(value: u64) -> u64 {
        assert!(value % 10 != 0);
        value * value
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let sum: u64 = (0..100)
        .filter_map(|value| std::panic::catch_unwind(|| ledger::check(value)).ok())
        .sum();
    println!("{}", sum);
}
