//! Replaces what varies between the messages of one kind.

use std::sync::LazyLock;

use regex_automata::{meta::Regex, util::syntax};

/// What to look for, and what to write instead. Of two that start at one place, the earlier here wins.
const MASKS: [(&str, &str); 12] = [
    (r"\b(WEEKDAY,? )?MONTH +\d\d?,? (\d{4} )?CLOCK(( [A-Z]{3,4})? (19|20)\d\d\b)?", "<date>"),
    (r"\b(WEEKDAY, )?\d\d?[ /-]MONTH[ /-]\d{4}([ :]CLOCK( [+-]\d{4}| GMT)?)?", "<date>"),
    (r"\b\d{4}[/-]\d\d[/-]\d\d([T _]CLOCK(Z|[+-]\d\d:?\d\d)?|\b)", "<date>"),
    (r"\b\d\d?/\d\d?/\d{2,4} CLOCK", "<date>"),
    (r"\b\d{1,3}(\.\d{1,3}){3}\b( \([[:alnum:]._-]*\))?", "<host>"),
    (r"\b(HEX{1,4}(:HEX{1,4}){7}|HEX{1,4}(:HEX{1,4}){0,5}::HEX{0,3}\dHEX{0,3}(:HEX{1,4}){0,5})\b", "<host>"),
    (r"\bHEX{2}(:HEX{2}){5}\b", "<host>"),
    (r"host=[[:alnum:]._:-]+", "host=<host>"),
    (r"\b(HEX{8}(-HEX{4}){3}-HEX{12}|0[xX]HEX+|HEX{8,})\b", "<hex>"),
    // The sign of an id such as `blk_-1608` is as random as its digits.
    (r"_-\d+", "_<n>"),
    (r"\d+(\.\d+)*", "<n>"),
    (r"\s\s+|[\t-\r]", " "),
];

const PARTS: [(&str, &str); 4] = [
    ("WEEKDAY", "(Mon|Tue|Wed|Thu|Fri|Sat|Sun)"),
    ("MONTH", "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"),
    ("CLOCK", r"\d\d?:\d\d(:\d\d([.,]\d+)?)?"),
    ("HEX", "[[:xdigit:]]"),
];

static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let spelt_out = |mask: &str| PARTS.iter().fold(mask.to_owned(), |mask, (name, part)| mask.replace(name, part));
    let patterns = MASKS.map(|(pattern, _)| spelt_out(pattern));
    Regex::builder().syntax(syntax::Config::new().unicode(false)).build_many(&patterns).expect("the masks are valid")
});

thread_local! {
    /// A clone has its own search cache, which threads would otherwise contend for.
    static OWN: Regex = VARYING.clone();
}

pub fn mask(text: &str, out: &mut String) {
    let (text, mut copied) = (text.trim_ascii(), 0);
    OWN.with(|varying| {
        for found in varying.find_iter(text) {
            let mask = MASKS[found.pattern()].1;
            // A count does not become an id by growing to eight digits.
            let is_number = mask == "<hex>" && text[found.range()].bytes().all(|byte| byte.is_ascii_digit());
            out.extend([&text[copied..found.start()], if is_number { "<n>" } else { mask }]);
            copied = found.end();
        }
    });
    out.push_str(&text[copied..]);
}
