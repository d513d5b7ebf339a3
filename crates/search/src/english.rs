//! What a stemmer does not know about English.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Words that hold a question together without saying what it is about, and the pieces that
/// contractions fall into. "May" is missing because it is also a month.
const STOP_WORDS: &str = "\
    a about after again all also am an and any are aren as at be because been before being between \
    both but by can could couldn d did didn do does doesn doing don during each for from had has \
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its \
    itself just ll m me might more most much many must my no nor not of on once only or other our \
    ours out over own re s same shall she should shouldn so some such t than that the their theirs \
    them themselves then there these they this those through to too until up us ve very was wasn \
    we were weren what when where which while who whom whose why will with would wouldn you your \
    yours";

/// Each base form, then its irregular forms. Forms that are commonly another word, such as "left"
/// and "bit", are not here.
const IRREGULAR: &str = "\
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, \
    catch caught, child children, choose chose chosen, come came, deal dealt, draw drew drawn, \
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feel felt, \
    fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, \
    get got gotten, give gave given, go goes went gone, grow grew grown, hear heard, \
    hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, lose lost, \
    make made, man men, mean meant, meet met, pay paid, person people, rebuild rebuilt, \
    rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, \
    sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken, \
    spend spent, stand stood, steal stole stolen, swim swam, take took taken, teach taught, \
    tell told, think thought, throw threw thrown, understand understood, wake woke woken, \
    wear wore worn, win won, woman women, write wrote written";

/// Words that turn a statement into its opposite, with the end of "isn't", and a few of German.
const NEGATIONS: &str = "\
    not no never nor neither none nothing nobody without cannot t cant dont doesnt isnt wont \
    nicht nie kein keine keinen";

pub(crate) fn is_negation(word: &str) -> bool {
    NEGATIONS.split(' ').any(|negation| negation == word)
}

pub(crate) fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    WORDS.contains(word)
}

/// "Bought" as "buy"; a regular word as it is.
pub(crate) fn base_form(word: &str) -> &str {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let families = IRREGULAR.split(", ").filter_map(|family| family.split_once(' '));
        families.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
    });
    FORMS.get(word).copied().unwrap_or(word)
}
