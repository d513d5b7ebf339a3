//! How much a word says about a subject, in any notebook.
//!
//! How rare a word is cannot tell that. "Please" is rare in documentation, and in a notebook of
//! three notes every word is.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::term::stem;

/// The words of a conversation, and verbs that go with anything.
const CHATTER: &str = "\
    actually afternoon ahead almost already alright always anybody anymore anyone anything \
    anyway apparently awesome basically bit bye cheers come cool couple decide decision \
    definitely else enough even evening ever everyone everything exactly fine get give go gonna \
    good great guess happen hello help hey hi hmm honestly hope however idea instead keep kind \
    kinda know later let like likely little look lot luck make maybe mean mind morning need \
    never nice nobody nope nothing now oh ok okay one perhaps please pretty probably put quick \
    quickly quite rather really remember remind right say see seem simply somebody somehow \
    someone something sometimes somewhere soon sorry sort sound still stuff sure take tell thank \
    thanks thing think though today tomorrow tonight totally try wait wanna want way well \
    whatever whether wonder wrong yeah yep yes yesterday yet";

/// The same for the commonest words of German, French and Spanish.
const FOREIGN_CHATTER: &str = "\
    aber auch auf aus bei bitte das dass dem den der des ein eine einem einen einer es für gibt \
    ich ihr im ist kann mich mir nach nicht noch nur oder sich sie sind über und uns vom von \
    wann warum welche wenn wer werden wie wir wird wo zu zum zur au aux avec ce cette dans de du \
    elle en est et il je la le les mais ne nous ou pas pour pourquoi que quel quelle qui sont \
    sur un une vous como cual cuando del donde el las los para pero por qué se una";

/// Words that turn up in any line of work.
const EVERYDAY: &str = "\
    able above across add ago allow along another answer around ask available away back bad \
    become begin behind below best better big bring call care carry case cause change check \
    clear close code common complete consider continue correct create current day die different \
    down early easy either end entire error every example explain fail far fast few figure file \
    find finish first fix follow full function general handle hard hat high hold hour implement \
    important include inside instance investigate issue item large last late lead leave less \
    line list long low main matter may method minute miss mit month move name near new next \
    number off often old open order outside part people pick place point possible problem \
    project provide question read ready real reason remove rename result run second send set \
    several short show side simple since single small start stay step stop support talk team \
    test three time together top turn two type under understand undo update use usual value \
    version week whole within without word work write year";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Register {
    Specific,
    Everyday,
    Chatter,
}

impl Register {
    /// Of a term, as [`stem`] makes it.
    pub(crate) fn of(term: &str) -> Self {
        static LISTED: LazyLock<HashMap<String, Register>> = LazyLock::new(|| {
            let all = |words: &'static str, register| {
                words.split(' ').map(move |word| (stem(word), register))
            };
            let chatter = [CHATTER, FOREIGN_CHATTER].map(|words| all(words, Register::Chatter));
            all(EVERYDAY, Register::Everyday).chain(chatter.into_iter().flatten()).collect()
        });
        // Such as the "12" of "line 12", and the "b" of "option B".
        let is_slight = match term.as_bytes() {
            [first, second] => first.is_ascii_digit() && second.is_ascii_digit(),
            bytes => bytes.len() == 1,
        };
        let unlisted = if is_slight { Self::Everyday } else { Self::Specific };
        LISTED.get(term).copied().unwrap_or(unlisted)
    }

    /// What such a word counts for in a score.
    pub(crate) fn weight(self) -> f32 {
        match self {
            Self::Specific => 1.0,
            Self::Everyday => 0.8,
            Self::Chatter => 0.2,
        }
    }
}
