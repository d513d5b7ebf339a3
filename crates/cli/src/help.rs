//! The list of commands in `--help`, grouped by what a person is out to do.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 8] = [
    ("Get started", "link setup init clone import demo"),
    ("Write", "add supersede retract edit append insert set move delete undo"),
    ("Read", "search context show list tags links log diff open"),
    ("Keep it true", "audit confirm claim done check index"),
    ("Share and settle", "sync status conflicts resolve pull commit"),
    ("Review", "proposals accept reject"),
    ("Serve people and agents", "serve service token mcp hook"),
    ("Look after the set-up", "doctor notebooks unlink completions"),
];

/// `program`, with its commands listed under their groups. clap lists them all under one heading.
pub(crate) fn grouped(program: Command) -> Command {
    let styles = program.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (group, names) in GROUPS {
        _ = write!(list, "\n{heading}{group}:{heading:#}\n");
        for command in names.split(' ').filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            _ = writeln!(list, "  {literal}{:12}{literal:#} {about}", command.get_name());
        }
    }
    let options = format!("{heading}Everywhere:{heading:#}\n{{options}}");
    program.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{options}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::GROUPS;

    #[test]
    fn each_command_is_in_one_group() {
        let program = crate::command::Arguments::command();
        let mut shown = Vec::from_iter(
            program
                .get_subcommands()
                .filter(|command| !command.is_hide_set())
                .map(|command| command.get_name()),
        );
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));

        shown.sort_unstable();
        grouped.sort_unstable();

        assert_eq!(grouped, shown);
    }
}
