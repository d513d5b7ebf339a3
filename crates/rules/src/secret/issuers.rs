//! Credentials that are known by their own shape, mostly by a prefix that their issuer gives them.

use std::sync::OnceLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::address::{Parameter, Queries};
use super::random::{is_placeholder, is_random};
use super::sieve::Sieve;
use super::spot::Spot;
use super::value::is_of_token;

pub(super) const PRIVATE_KEY: &str = "private-key";
pub(super) const PASSWORD_IN_URL: &str = "password-in-url";

/// How far past a hint the prefilter looks.
const LOOKAHEAD: usize = 96;

/// Longer than nearly every word, and no longer than any token.
const RUN: usize = 16;

/// A prefix starts a word, also one in `_emphasis_`, in a file's name or after an escape.
const START: &str = r"(?:\b|_|%[0-9A-Fa-f]{2}|\\[nrt])";

struct Rule {
    name: &'static str,
    /// Every match holds one of these, followed by something that `is_promising` accepts.
    hints: &'static [&'static str],
    is_promising: fn(&[u8]) -> bool,
    /// Its one group is the random part.
    pattern: &'static str,
    /// Whether the prefix is so distinctive that it counts in the middle of a word.
    is_found_anywhere: bool,
    /// Whether the fingerprint leaves the prefix out. A new rule must keep it in, since its keys
    /// may already be on allow lists as labelled values.
    is_named_by_group: bool,
    /// Tells a credential from other text of the same shape.
    is_plausible: fn(&[u8]) -> bool,
    /// The parameters of an address in which it is no credential.
    is_harmless_in: fn(&Parameter) -> bool,
}

const fn rule(name: &'static str, hints: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule {
        name,
        hints,
        is_promising: has_run,
        pattern,
        is_found_anywhere: false,
        is_named_by_group: false,
        is_plausible: |_| true,
        is_harmless_in: |_| false,
    }
}

/// The most specific first, since the first to claim a place names it.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule(PRIVATE_KEY, &["PRIVATE KEY"], r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s>]|\\[nr]|[\w-]+: [^\n]{0,200}\n)*([A-Za-z0-9+/]{32}[A-Za-z0-9+/=\s]*)")
        .anywhere().named_by_group().followed_by(|after| after.starts_with(b"-") || after.starts_with(b" BLOCK")),
    rule("cairn-token", &["cairn_"], r"cairn_([0-9a-f]{64})").named_by_group(),
    rule("aws-access-key", &["AKIA", "ASIA"], r"(?:AKIA|ASIA)([A-Z0-9]{16})(?:\b|_)")
        .named_by_group().harmless_in(Parameter::is_signer),
    rule("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"(?:gh[pousr]_|github_pat_\w{22}_)([A-Za-z0-9]{36,})")
        .anywhere().named_by_group(),
    rule("gitlab-token", &["glpat-"], r"glpat-([\w-]{20,})").anywhere().named_by_group(),
    rule("slack-token", &["xox"], r"xox[abeprs]-(\d[A-Za-z0-9-]{20,})").anywhere().named_by_group(),
    rule("slack-webhook", &["hooks.slack.com/"], r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})")
        .anywhere().named_by_group(),
    rule("stripe-key", &["sk_live_", "rk_live_"], r"[sr]k_live_([A-Za-z0-9]{20,})").named_by_group(),
    rule("google-api-key", &["AIza"], r"AIza([\w-]{35})").named_by_group(),
    rule("npm-token", &["npm_"], r"npm_([A-Za-z0-9]{36})(?:\b|_)").named_by_group(),
    rule("pypi-token", &["pypi-AgE"], r"pypi-AgE([\w-]{50,})").anywhere().named_by_group(),
    rule("hugging-face-token", &["hf_"], r"hf_([A-Za-z]{34})(?:\b|_)").named_by_group(),
    rule("model-api-key", &["sk-"], r"sk-([\w-]{32,})").named_by_group().only_if(is_random),
    rule("json-web-token", &["eyJ"], r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.([\w-]{20,})")
        .named_by_group().harmless_in(Parameter::is_link_token),
    rule(PASSWORD_IN_URL, &["://"], r"://[^\s:/@]*:([^\s/@]{6,})@[\w\[]")
        .anywhere().named_by_group().followed_by(has_login).only_if(is_password),
    rule("1password-token", &["ops_eyJ"], r"ops_eyJ([\w+/-]{100,})"),
    rule("age-key", &["AGE-SECRET-KEY-1"], r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
    rule("airtable-token", &["pat"], r"pat[A-Za-z0-9]{14}\.([0-9a-f]{64})").followed_by(|after| after.get(14) == Some(&b'.') && has_run(after)),
    rule("atlassian-token", &["ATATT3", "ATCTT3"], r"AT[AC]TT3([\w=-]{100,})"),
    rule("aws-bedrock-key", &["ABSKQmVk"], r"ABSKQmVk([A-Za-z0-9+/]{100,})"),
    rule("azure-client-secret", &["7Q~", "8Q~"], r"[\w.~-]{3}[78]Q~([\w.~-]{31,34})").anywhere().followed_by(|after| after.len() >= 31),
    rule("brevo-key", &["xkeysib-"], r"xkeysib-([0-9a-f]{64}-\w{16})"),
    rule("databricks-token", &["dapi"], r"dapi([0-9a-f]{32})(?:\b|_)"),
    rule("digitalocean-token", &["dop_v1_", "doo_v1_", "dor_v1_"], r"do[opr]_v1_([0-9a-f]{64})"),
    rule("discord-webhook", &["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d{17,20}/([\w-]{60,})").anywhere(),
    rule("docker-token", &["dckr_"], r"dckr_[op]at_([\w-]{27,})"),
    rule("doppler-token", &["dp."], r"dp\.(?:audit|ct|pt|sa|scim|st)\.(?:[\w-]{2,35}\.)?([A-Za-z0-9]{40,})"),
    rule("figma-token", &["figd_"], r"figd_([\w-]{40,})"),
    rule("fly-token", &["fo1_", "fm2_"], r"(?:fo1|fm2)_([\w+/-]{43,})").only_if(is_random),
    rule("gitlab-token", &["glagent-", "glcbt-", "gldt-", "glffct-", "glft-", "glimt-", "gloas-", "glptt-", "glrt-", "glsoat-", "GR1348941"], r"(?:gl(?:agent|cbt|dt|ffct|ft|imt|oas|ptt|rt|soat)-|GR1348941)([\w-]{20,})")
        .only_if(is_random),
    rule("google-client-secret", &["GOCSPX-"], r"GOCSPX-([\w-]{28,})"),
    rule("google-access-token", &["ya29."], r"ya29\.(?:[a-z]\.)?([\w-]{40,})"),
    rule("grafana-token", &["glsa_", "glc_"], r"gl(?:sa|c)_([A-Za-z0-9+/]{32}[\w+/]*)").only_if(is_random),
    rule("groq-key", &["gsk_"], r"gsk_([A-Za-z0-9]{48,})"),
    rule("heroku-key", &["HRKU-"], r"HRKU-([\w-]{36,})"),
    rule("langsmith-key", &["lsv2_"], r"lsv2_(?:pt|sk)_([0-9a-f]{32}_[0-9a-f]{10})"),
    rule("linear-key", &["lin_api_"], r"lin_api_([A-Za-z0-9]{40,})"),
    rule("mailgun-key", &["key-"], r"key-([0-9a-f]{32})(?:$|[^A-Za-z0-9.-]|\.\B)")
        .followed_by(|after| after.len() >= 32 && after[..32].iter().all(u8::is_ascii_hexdigit)),
    rule("netlify-token", &["nfp_"], r"nfp_(\w{36,})").only_if(is_random),
    rule("notion-token", &["ntn_", "secret_"], r"(?:ntn_[0-9]{3}|secret_)([A-Za-z0-9]{43})(?:\b|_)").only_if(is_random),
    rule("nvidia-key", &["nvapi-"], r"nvapi-([\w-]{64,})"),
    rule("perplexity-key", &["pplx-"], r"pplx-([A-Za-z0-9]{48,})"),
    rule("planetscale-token", &["pscale_"], r"pscale_(?:oauth|pw|tkn)_([\w-]{32,})"),
    rule("postman-key", &["PMAK-"], r"PMAK-([0-9a-f]{24}-[0-9a-f]{34})"),
    rule("pulumi-token", &["pul-"], r"pul-([0-9a-f]{40})"),
    rule("putty-key", &["Private-Lines:"], r"Private-Lines: \d+[\s>]+([A-Za-z0-9+/]{32,})").followed_by(|_| true).named_by_group(),
    rule("replicate-token", &["r8_"], r"r8_([A-Za-z0-9]{37})(?:\b|_)"),
    rule("rubygems-key", &["rubygems_"], r"rubygems_([0-9a-f]{48})"),
    rule("sendgrid-key", &["SG."], r"SG\.([\w-]{22}\.[\w-]{43})"),
    rule("sentry-token", &["sntrys_", "sntryu_"], r"sntry[su]_([\w+/=]{64,})"),
    rule("shopify-token", &["shpat_", "shpca_", "shppa_", "shpss_"], r"shp(?:at|ca|pa|ss)_([0-9a-fA-F]{32})"),
    rule("slack-token", &["xapp-", "xoxc-", "xoxo-"], r"(?:xapp|xox[co])-(\d[A-Za-z0-9-]{20,})"),
    rule("slack-webhook", &["hooks.slack.com/"], r"hooks\.slack\.com/(?:triggers|workflows)/(?:\w+/){2,3}(\w{20,})"),
    rule("square-token", &["sq0atp-", "sq0csp-"], r"sq0(?:atp|csp)-([\w-]{22,})"),
    rule("stripe-webhook-secret", &["whsec_"], r"whsec_([A-Za-z0-9+/]{32,})"),
    rule("supabase-key", &["sbp_", "sb_secret_"], r"sb(?:p|_secret)_([\w-]{30,})").only_if(is_random),
    rule("tailscale-key", &["tskey-"], r"tskey-[a-z]+-(\w{6,}-\w{16,})").only_if(is_random),
    rule("teams-webhook", &["/IncomingWebhook/"], r"office\.com/webhook(?:b2)?/[0-9a-f@-]{73}/IncomingWebhook/([0-9a-f]{32})").anywhere(),
    rule("telegram-token", &[":AA"], r"\d{8,12}:AA([\w-]{32,})").anywhere(),
    rule("terraform-token", &[".atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.([\w=-]{60,})").anywhere(),
    rule("twilio-key", &["SK"], r"SK([0-9a-f]{32})(?:\b|_)"),
    rule("vault-token", &["hvs.", "hvb.", "hvr."], r"hv[bsr]\.([\w-]{24,})").only_if(is_random),
    rule("xai-key", &["xai-"], r"xai-(\w{80,})"),
];

static SIEVE: Sieve = {
    let (mut sieve, mut index) = (Sieve::EMPTY, 0);
    while index < RULES.len() {
        let mut hints = RULES[index].hints;
        while let [hint, rest @ ..] = hints {
            sieve.add(index, hint);
            hints = rest;
        }
        index += 1;
    }
    sieve
};

static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

/// The credentials in `text`, rule by rule.
pub(super) fn spots(text: &[u8], queries: &Queries<'_>) -> Vec<Spot> {
    let mut spots = Vec::new();
    for index in hinted(text) {
        let rule = &RULES[index];
        for found in COMPILED[index].get_or_init(|| rule.compile()).captures_iter(text) {
            let (Some(whole), Some(part)) = (found.get(1), found.get(2)) else { continue };
            let is_harmless = || {
                let parameter = queries.parameter_holding(whole.start());
                parameter.is_some_and(|parameter| (rule.is_harmless_in)(&parameter))
            };
            let random = part.as_bytes();
            if (rule.is_plausible)(random) && !is_placeholder(random) && !is_harmless() {
                let span = whole.start()..part.end();
                let value = if rule.is_named_by_group { part.range() } else { span.clone() };
                spots.push(Spot { rule: rule.name, span, value });
            }
        }
    }
    spots
}

/// The places in [`RULES`] of those that `text` could match. Compiling a pattern costs more than a
/// write does, and ordinary prose needs none.
pub(super) fn hinted(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut is_hinted = [false; RULES.len()];
    for (at, index) in SIEVE.candidates(text) {
        is_hinted[index] = is_hinted[index] || RULES[index].is_hinted_at(text, at);
    }
    (0..RULES.len()).filter(move |index| is_hinted[*index])
}

#[cfg(test)]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.name)
}

impl Rule {
    const fn anywhere(mut self) -> Self {
        self.is_found_anywhere = true;
        self
    }

    const fn named_by_group(mut self) -> Self {
        self.is_named_by_group = true;
        self
    }

    const fn followed_by(mut self, is_promising: fn(&[u8]) -> bool) -> Self {
        self.is_promising = is_promising;
        self
    }

    const fn only_if(mut self, is_plausible: fn(&[u8]) -> bool) -> Self {
        self.is_plausible = is_plausible;
        self
    }

    const fn harmless_in(mut self, is_harmless_in: fn(&Parameter) -> bool) -> Self {
        self.is_harmless_in = is_harmless_in;
        self
    }

    fn is_hinted_at(&self, text: &[u8], at: usize) -> bool {
        let is_inside_word = match text[..at] {
            [.., b'%', _, _] | [.., b'\\', _] | [] => false,
            [.., last] => last.is_ascii_alphanumeric(),
        };
        if is_inside_word && !self.is_found_anywhere {
            return false;
        }
        let mut afters =
            self.hints.iter().filter_map(|hint| text[at..].strip_prefix(hint.as_bytes()));
        afters.any(|after| (self.is_promising)(&after[..after.len().min(LOOKAHEAD)]))
    }

    fn compile(&self) -> Regex {
        let start = if self.is_found_anywhere { "" } else { START };
        Regex::new(&format!("(?-u){start}({})", self.pattern)).expect("a tested constant")
    }
}

/// Whether a long run comes before the next space.
fn has_run(text: &[u8]) -> bool {
    let word = &text[..text.find_byteset(b" \n").unwrap_or(text.len())];
    word.split(|byte| !is_of_token(byte)).any(|run| run.len() >= RUN)
}

/// Whether a URL has a user's name before its host, or runs on too far to tell.
fn has_login(text: &[u8]) -> bool {
    text.find_byteset(b"@/ \n").map_or(text.len() == LOOKAHEAD, |at| text[at] == b'@')
}

/// Not a variable, and not a plain word such as `password`.
fn is_password(value: &[u8]) -> bool {
    let is_word = value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(byte));
    let is_mixed = value.iter().skip(1).any(u8::is_ascii_uppercase)
        && value.iter().any(u8::is_ascii_lowercase);
    !value.starts_with(b"$") && value.find_byteset(b"<{[").is_none() && (!is_word || is_mixed)
}
