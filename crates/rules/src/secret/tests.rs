//! Credentials are put together at run time, so that the repository holds none.

use super::*;

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";

/// Places for a key, at `§`, whose label leaves no doubt.
const FORMS: &[&str] = &[
    "token: §",
    "API key: §",
    "API Key = §",
    "**Token:** §",
    "- **Password**: `§`",
    "__Secret__ = \"§\"",
    "*API key*: *§*",
    "**API** key: **§**",
    "==Token==: §",
    "==Token== §",
    "`API_KEY`: `§`",
    "token:: §",
    "[token:: §]",
    "[[API key]]: §",
    "AccountName=a;AccountKey=§;EndpointSuffix=core.windows.net",
    "Client secret: §",
    "Secret access key: §",
    "private key: §",
    "passphrase: §",
    "Server=db;Uid=app;pwd=§;",
    "API key (staging): §",
    "API key for api.example.com: §",
    "API key - §",
    "API key — §",
    "Token → §",
    "| API key | § |",
    "|**Token**|`§`|",
    "| Service | Token |\n|---|:-:|\n| a | none |\n| b | `§` |",
    "Service | API key | Owner\r\n--- | --- | ---\r\nmail | § | Ana",
    "<tr><td>Token</td><td>§</td></tr>",
    "<b>API key:</b> <code>§</code>",
    "The API key is §.",
    "the password for staging is `§`",
    "The token for the billing service is now §, so update it",
    "Our secret has been changed to \"§\"",
    "Here is the API key we use in CI: §",
    "use token § to log in",
    "Use § as the API key.",
    "§ is my password",
    "API key:\n§",
    "API key:\r\n\r\n    §\r\nmore",
    "## Token\n\n```text\n§\n```",
    "- Password\n  - §",
    "API keys:\n1. `§`",
    "Token\n-----\n§",
    "API key v2: §",
    "> **Token**\n> §",
    "login --token §",
    "login --api-key=§ --verbose",
    "Authorization: Basic §",
    "curl -H 'Authorization: Bearer §' https://example.org/",
    "Authorization: token §",
    "X-Api-Key: §",
    "{\"apiKey\":\"§\",\"a\":1}",
    "{\\\"client_secret\\\": \\\"§\\\"}",
    "'secret' => '§',",
    "token := \"§\"",
    "const API_KEY: &str = \"§\";",
    "secret: >-\n  §",
    "- name: API_KEY\n  value: §",
    "<password>§</password>",
    "<add key=\"ApiKey\" value=\"§\"/>",
    "export PGPASSWORD=§",
    "API_KEY_PROD=§",
    "SECRET_KEY_BASE=§",
    "API key: “§”",
    "API\u{a0}key\u{a0}:\u{a0}§",
    "Token：§",
    "密码：§。",
    "api\\_key: §",
    "https://example.org/a?access_token=§",
    "[a](https://example.org/a?b=1&api_key=§&c=2)",
    "<a href=\"/a?b=1&amp;apikey=§\">",
    "https://example.org/#refresh_token=§",
    "https://example.org/?api_token=§",
    "https://example.org/?authToken=§",
    "https://example.org/?private_token=§",
    "https://example.org/?client_secret=§",
    "https://example.org/?user=a&password=§",
    "https://example.org/?to=b%3Faccess_token%3D§",
    "curl -d 'user=a&token=§'",
];

/// Places where only a value that is no hash and no id counts.
const VAGUE_FORMS: &[&str] = &[
    "set the key to §",
    "key: §",
    "Stripe key: §",
    "Token staging: §",
    "API key for staging §",
    "Credentials: admin / §",
    "API key:\n§ (staging)",
    "| API key | staging | § |",
    "headers.set(\"api-key\", \"§\")",
    "The token we got yesterday `§` works",
];

/// A seeded generator (SplitMix64), so that a failure repeats.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn of(&mut self, alphabet: &str, length: usize) -> String {
        (0..length).map(|_| char::from(alphabet.as_bytes()[self.below(alphabet.len())])).collect()
    }
}

/// Fills `‹a32›` with 32 letters and digits. Likewise `h` is hex, `d` digits, `l` letters and `u`
/// capitals and digits.
fn made(template: &str) -> String {
    let mut random = Random(7);
    let mut parts = template.split('‹');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (hole, after) = part.split_once('›').unwrap();
        let alphabet = match &hole[..1] {
            "h" => HEX,
            "d" => &HEX[..10],
            "l" => &ALPHANUMERIC[..52],
            "u" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
            _ => ALPHANUMERIC,
        };
        text += &(random.of(alphabet, hole[1..].parse().unwrap()) + after);
    }
    text
}

fn rules(findings: Vec<Finding>) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.rule).collect()
}

/// Asserts that each template holds exactly the `expected` findings.
#[track_caller]
fn assert_each<T: AsRef<str>>(templates: impl IntoIterator<Item = T>, expected: &[&str]) {
    let texts = templates.into_iter().map(|template| made(template.as_ref()));
    let wrong: Vec<_> = texts.filter(|text| rules(in_text(text)) != expected).collect();
    assert!(wrong.is_empty(), "not {expected:?}: {wrong:#?}");
}

const UUID: &str = "‹h8›-‹h4›-‹h4›-‹h4›-‹h12›";
const JWT: &str = "eyJ‹a20›.eyJ‹a40›.‹a43›";

const ISSUED: &[(&str, &str)] = &[
    ("private-key", "-----BEGIN RSA PRIVATE KEY-----\r\n‹a64›"),
    ("cairn-token", "cairn_‹h64›"),
    ("aws-access-key", "AKIA‹u16›"),
    ("github-token", "ghp_‹a36›"),
    ("gitlab-token", "glpat-‹a20›"),
    ("slack-token", "xoxb-‹d12›-‹a24›"),
    ("slack-webhook", "https://hooks.slack.com/services/T01/B02/‹a24›"),
    ("stripe-key", "sk_live_‹a24›"),
    ("google-api-key", "AIza‹a35›"),
    ("npm-token", "npm_‹a36›"),
    ("pypi-token", "pypi-AgE‹a60›"),
    ("hugging-face-token", "hf_‹l34›"),
    ("model-api-key", "sk-ant-api03-‹a90›"),
    ("json-web-token", JWT),
    ("password-in-url", "postgres://app:‹a10›\x40db.internal/app"),
    ("1password-token", "ops_eyJ‹a250›"),
    ("age-key", "AGE-SECRET-KEY-1‹u58›"),
    ("airtable-token", "pat‹a14›.‹h64›"),
    ("atlassian-token", "ATATT3‹a177›=‹u8›"),
    ("aws-bedrock-key", "ABSKQmVk‹a120›"),
    ("azure-client-secret", "‹a3›8Q~‹a10›.‹a10›~‹a12›"),
    ("brevo-key", "xkeysib-‹h64›-‹a16›"),
    ("databricks-token", "dapi‹h32›"),
    ("digitalocean-token", "dop_v1_‹h64›"),
    ("discord-webhook", "https://discord.com/api/webhooks/‹d18›/‹a68›"),
    ("docker-token", "dckr_pat_‹a27›"),
    ("doppler-token", "dp.st.dev.‹a43›"),
    ("figma-token", "figd_‹a40›"),
    ("fly-token", "fo1_‹a43›"),
    ("gitlab-token", "glrt-‹a20›"),
    ("google-client-secret", "GOCSPX-‹a28›"),
    ("google-access-token", "ya29.‹a120›"),
    ("grafana-token", "glsa_‹a32›_‹h8›"),
    ("groq-key", "gsk_‹a52›"),
    ("heroku-key", "HRKU-AA‹a58›"),
    ("langsmith-key", "lsv2_pt_‹h32›_‹h10›"),
    ("linear-key", "lin_api_‹a40›"),
    ("mailgun-key", "key-‹h32›"),
    ("netlify-token", "nfp_‹a36›"),
    ("notion-token", "ntn_‹d11›‹a35›"),
    ("nvidia-key", "nvapi-‹a64›"),
    ("perplexity-key", "pplx-‹a48›"),
    ("planetscale-token", "pscale_pw_‹a43›"),
    ("postman-key", "PMAK-‹h24›-‹h34›"),
    ("pulumi-token", "pul-‹h40›"),
    ("putty-key", "Private-Lines: 1\r\n‹a48›"),
    ("replicate-token", "r8_‹a37›"),
    ("rubygems-key", "rubygems_‹h48›"),
    ("sendgrid-key", "SG.‹a22›.‹a43›"),
    ("sentry-token", "sntryu_‹h64›"),
    ("shopify-token", "shpat_‹h32›"),
    ("slack-token", "xapp-1-A‹u10›-‹d13›-‹h64›"),
    ("slack-webhook", "https://hooks.slack.com/triggers/T01/‹d13›/‹h32›"),
    ("square-token", "sq0csp-‹a43›"),
    ("stripe-webhook-secret", "whsec_‹a32›"),
    ("supabase-key", "sbp_‹h40›"),
    ("tailscale-key", "tskey-auth-‹a12›-‹a32›"),
    (
        "teams-webhook",
        "https://a.webhook.office.com/webhookb2/‹h36›@‹h36›/IncomingWebhook/‹h32›/‹h36›",
    ),
    ("telegram-token", "https://api.telegram.org/bot‹d10›:AA‹a33›/getMe"),
    ("terraform-token", "‹a14›.atlasv1.‹a67›"),
    ("twilio-key", "SK‹h32›"),
    ("vault-token", "hvs.‹a90›"),
    ("xai-key", "xai-‹a80›"),
];

#[test]
fn every_rule_has_a_sample() {
    assert!(issuers::names().eq(ISSUED.iter().map(|(rule, _)| *rule)));
}

#[test]
fn an_issuers_key_is_found_once_wherever_it_stands() {
    for (rule, key) in ISSUED {
        let forms = ["§", "Use `§`.", "_§_", "token: §", "https://example.org/?q=§&a=1"];
        assert_each(forms.map(|form| form.replace('§', key)), &[rule]);
        assert_each([key.replace('_', "\\_")], &[rule]);
    }
}

#[test]
fn a_labelled_key_is_found_in_every_form() {
    for value in ["‹a32›", "‹l32›", "‹h32›", "‹h40›", "‹u20›", "‹a20›/‹a9›+‹a12›==", "‹a300›", UUID]
    {
        assert_each(FORMS.iter().map(|form| form.replace('§', value)), &["assigned-secret"]);
    }
}

#[test]
fn a_vague_label_needs_an_unmistakable_value() {
    let with = |value| VAGUE_FORMS.iter().map(move |form| form.replace('§', value));
    assert_each(with("‹a32›"), &["assigned-secret"]);
    assert_each(with("‹h40›").chain(with(UUID)), &[]);
}

#[test]
fn random_keys_are_not_missed() {
    let mut random = Random(1);
    let forms = FORMS.iter().chain(VAGUE_FORMS).cycle().take(3000);
    let texts = forms.map(|form| form.replace('§', &random.of(ALPHANUMERIC, 32)));
    assert_each(texts, &["assigned-secret"]);
}

#[test]
fn a_password_may_be_short_and_punctuated() {
    let forms = [
        "Password: §",
        "- **Password**: `§`",
        "The password for the file server is §.",
        "Server=db;Pwd=§;Database=app",
        "| User | Password |\n|-|-|\n| ana | § |",
        "DB_PASS='§'",
    ];
    for value in [
        "‹a4›#‹d1›‹a4›!",
        "‹a12›",
        "Tr‹d1›ub4dor&3",
        "Summer‹d4›!",
        "$‹a5›(‹d2›%‹a4›",
        "Grüße#‹d4›",
    ] {
        assert_each(forms.map(|form| form.replace('§', value)), &["assigned-secret"]);
    }
}

#[test]
fn a_share_link_or_a_picture_passes() {
    let forms = [
        "![](https://example.org/o/a.png?alt=media&token=§)",
        "![](a.png?token=§)",
        "<img src=\"https://example.org/a?b=1&amp;token=§\">",
        "[a](https://example.org/a?xsec\\_token=§\\&b=1)",
        "https://example.org/a?share_token=§",
        "https://example.org/a?pwapi_token=§",
        "https://example.org/a#inviteToken=§",
        "https://example.org/a.png?jwt=§",
        "https://example.org/?to=b%3Ftoken%3D§",
        "The token is in https://example.org/a?token=§",
    ];
    for value in ["‹a32›", UUID, JWT] {
        assert_each(forms.map(|form| form.replace('§', value)), &[]);
    }
    assert_each(
        [
            "https://zoom.us/j/1?pwd=‹a32›",
            "https://b.s3.amazonaws.com/a.png?X-Amz-Credential=ASIA‹u16›%2F20260101&X-Amz-Security-Token=‹a200›&X-Amz-Signature=‹h64›",
            "https://b.s3.amazonaws.com/a.png?AWSAccessKeyId=AKIA‹u16›&Signature=‹a28›",
        ],
        &[],
    );
}

#[test]
fn an_address_does_not_hide_a_credential() {
    assert_each(["https://example.org/a.png?token=ghp_‹a36›"], &["github-token"]);
    assert_each(["https://example.org/a.png?token=AKIA‹u16›"], &["aws-access-key"]);
    assert_each([format!("https://example.org/?access_token={JWT}")], &["json-web-token"]);
    assert_each(["https://example.org/?token=‹a32›&api_key=‹a32›"], &["assigned-secret"]);
}

#[test]
fn placeholders_and_lookalikes_pass() {
    let filler = [format!("ghp_{}", "x".repeat(36)), format!("AKIA{}", "0".repeat(16))];
    assert_each(filler, &[]);
    assert_each(
        [
            "AKIA‹u9›EXAMPLE",
            "-----BEGIN PRIVATE KEY-----\n...\n",
            "api_key = YOUR_API_KEY_GOES_HERE_123",
            "token: ‹a24›...",
            "postgres://app:${DB_PASS}@db/app and https://user:password@host/",
            "token: the-name-of-a-vault-entry-for-2026",
            "sk-learn-pipelines-for-the-impatient-reader",
            "Fixed the token refresh: ‹h40›",
            "The token was removed in ‹h40›",
            "The key commit is ‹h40›",
            "‹h40› is the token fix",
            "token_id: ‹a32›",
            "secretName: ‹a32›",
            "API key ID: ‹a32›",
            "Key fingerprint: ‹a43›",
            "Public key: ‹a44›",
            "SSH key: ssh-ed25519 AAAAC3Nza‹a59›",
            "primary key: ‹a32›",
            "cache_key = \"‹a32›\"",
            "page_token: ‹a32›",
            "\"nextPageToken\": \"‹a32›\"",
            "monkey: ‹a32›",
            "PASSWORD=\nCI=‹a32›",
            "All tests pass: ‹h40›",
            "assets/key-‹h32›.png",
            "password: $2a$10$‹a53›",
            "f({password:!0,range:!0,search:!1},a)",
            "var token = /^[!#$%&*+0-9A-Z]+$/;",
            "Keep the password (_right!?_).",
            "Token: 0x‹h40›",
            "private key: ~/.ssh/id_ed25519",
            "secret: projects/billing/‹h32›",
            "key: uploads/‹a32›.png",
            "token = getAccessTokenForOAuth2Client(user)",
            "password = bcrypt.hashpw(pw2, salt)",
            "password: ${DB_PASS_2}",
            "password=$MYSQL_ROOT_PW2",
            "token: ${{ secrets.S3_TOKEN_V2 }}",
            "Password: see 1Password",
            "Password: Argon2id",
            "Password: PBKDF2-HMAC-SHA256",
            "The password is AES-256-GCM encrypted.",
            "secret: XChaCha20-Poly1305",
            "The password is case-sensitive!",
            "{\"token\": null, \"request\": \"‹a32›\"}",
            "## Token\n\n‹h40› fixed it",
            "| Token ID | Commit |\n|-|-|\n| ‹a32› | ‹h40› |",
            "‹a30›Pwd‹a8›=\n‹a64›",
        ],
        &[],
    );
}

#[test]
fn findings_come_in_order_with_their_lines() {
    let text = made("a—b\r\nnpm_‹a36› token = ghp_‹a36›\n\nAPI key:\n‹a32›\n");
    let found: Vec<_> = in_text(&text).iter().map(|found| (found.rule, found.line)).collect();
    assert_eq!(found, [("npm-token", 2), ("github-token", 2), ("assigned-secret", 5)]);
}

#[test]
fn fingerprints_stay_as_allow_lists_have_them() {
    for (before, hashed, after) in [
        ("token: ghp_", "‹a35›7", ""),
        ("token: ", "7‹a31›", "!more"),
        ("token: ", "7‹a31›", "\\_more"),
        ("token: ", "__7‹a31›__", ""),
        ("token=", "7‹a300›", "."),
        ("Bearer ", "gsk_7‹a51›-2", ""),
        ("https://a:", "7‹a21›&amp;b", "@host"),
    ] {
        let hashed = made(hashed);
        let found = in_text(&format!("“{before}{hashed}{after}"));
        assert_eq!(found[0].fingerprint, ETag::of(hashed.as_bytes()).hex()[..12], "{before}");
    }
}

#[test]
fn every_encoding_gives_the_same_finding() {
    let text = made("Café\r\nAPI key: ‹a32›\r\n");
    let marked = format!("\u{feff}{text}");
    let encodings: [Vec<u8>; 6] = [
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("\0{text}").into(),
    ];
    for (index, bytes) in encodings.iter().enumerate() {
        assert_eq!(in_file("a.md", bytes), in_text(&text), "encoding {index}");
        assert_eq!(in_file("a.ini", bytes), in_text(&text), "encoding {index}");
    }
}

#[test]
fn a_binary_file_is_not_searched_unless_it_is_a_note() {
    let mut bytes: Vec<u8> = (0..=255).collect();
    bytes.extend(made(" ghp_‹a36›").bytes());
    assert_eq!(in_file("a.png", &bytes), []);
    assert_eq!(rules(in_file("A.MD", &bytes)), ["github-token"]);
}

#[test]
fn a_name_is_searched_without_its_extension() {
    for (path, expected) in [
        ("keys/ghp_‹a36›.md", &["github-token"][..]),
        ("backup_AKIA‹u16›_old.png", &["aws-access-key"]),
        ("API key ‹a32›.md", &["assigned-secret"]),
        ("token=‹h32›/notes/plan.md", &["assigned-secret"]),
        ("api-key-‹a32›.txt", &["assigned-secret"]),
        ("API key ‹h32›/Password ‹h32›.md", &[]),
        ("tokens/‹a32›.md", &[]),
        ("2026-01-02-rotate-the-api-key-for-s3-and-ec2-‹h8›.md", &[]),
    ] {
        assert_eq!(rules(in_name(&made(path))), expected, "{path}");
    }
}

#[test]
fn prose_needs_no_pattern() {
    let prose = b"The task-list token is a key secret: see https://example.org/a, or ask a@b. \
        A risk-assessment-for-the-team has key-value-pairs-and-more in path/to/some/folder.";
    assert_eq!(issuers::hinted(prose).count(), 0);
}

/// Cairn names notes and writes messages by itself, and must not then take them for secrets.
#[test]
fn cairns_own_names_and_messages_pass() {
    for title in ["Rotate the API token", "Password", "The deploy key is in 1Password", "Secret"] {
        let name =
            format!("memory/2026-01/2026-01-02-{}-‹h8›.md", title.to_lowercase().replace(' ', "-"));
        let messages = [
            format!(
                "Add memory: {title}\n\nIdempotency-Key: ‹h8›-‹h4›-‹h4›-‹h4›-‹h12›\nCairn-Request: ‹h24› ‹h24› {name}\nCairn-Proposal: ‹h8›\n"
            ),
            format!("Save {title}.md\n\nCairn-Saved: ‹h40› {title}.md\n"),
            format!("Revert \"Add memory: {title}\"\n\nThis reverts commit ‹h40›.\n"),
            format!("Accept proposal ‹h8›: Add memory: {title}\n"),
        ];
        let (name, messages) = (made(&name), messages.map(|message| made(&message)));
        for shortid in (0..500u32).map(|number| format!("{:08x}", number.wrapping_mul(0x9e37_79b9)))
        {
            let name = format!("{}{shortid}.md", &name[..name.len() - "01234567.md".len()]);
            assert_eq!(in_name(&name), [], "{name}");
            assert_eq!(in_text(&format!("See [[{name}]], or [it]({name}).")), [], "{name}");
        }
        messages.iter().for_each(|message| assert_eq!(in_text(message), [], "{message}"));
    }
}

#[test]
fn no_text_panics() {
    let pieces: Vec<_> =
        "token key pw § = : == | \n \r - > < ( ` \" \\ _ ? & %3D # . — \u{200b} 是 é is the as"
            .split(' ')
            .chain([" ", "|-|\n", "<code>", "```"])
            .map(|piece| made(&piece.replace('§', "‹a24›")))
            .collect();
    let mut random = Random(2);
    for _ in 0..5000 {
        let text: String = (0..12).map(|_| pieces[random.below(pieces.len())].as_str()).collect();
        in_text(&text);
        in_name(&text);
    }
}
