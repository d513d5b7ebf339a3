//! The merge of a frontmatter list, item by item.

use std::collections::HashSet;

use cairn_note::split_tags;
use serde_json::Value;

use crate::Side;
use crate::diff::diff;

/// The one key whose text form, `ops, db`, is a list too.
const TAGS: &str = "tags";

/// Whether the base, published and local values of `key` are to be merged as a list.
pub(crate) fn is_list(key: &str, values: &[Value; 3]) -> bool {
    key == TAGS || values[1..].iter().any(Value::is_array)
}

/// The published items that the local side did not remove, then those it added. If each side put
/// something else in the place of one item, that place is the `favoured` side's; without one the
/// result is `None`.
pub(crate) fn merge(key: &str, values: &[Value; 3], favoured: Option<Side>) -> Option<Vec<Value>> {
    let lists = values.each_ref().map(|value| items(key, value));
    let [base, published, local] = lists.each_ref().map(HashSet::<&Value>::from_iter);

    let both_removed = |item: &Value| !published.contains(item) && !local.contains(item);
    let each_added = [(&published, &local), (&local, &published)]
        .iter()
        .all(|(side, other)| side.difference(other).any(|item| !base.contains(item)));
    let mut overruled = HashSet::new();
    if each_added && lists[0].iter().any(both_removed) {
        let (winner, loser) = (favoured?.index(), favoured?.other().index());
        let is_own =
            |item: &&Value| !base.contains(item) && ![&published, &local][winner].contains(item);
        let list = &lists[1 + loser];
        for hunk in diff(lists[0].iter().map(Some), list.iter().map(Some)) {
            let places = lists[0][hunk.old].iter().filter(|item| both_removed(item)).count();
            overruled.extend(list[hunk.new].iter().filter(is_own).take(places));
        }
        // The replacement stands elsewhere, so it may be any of the new items.
        if overruled.is_empty() {
            overruled.extend(list.iter().filter(is_own));
        }
    }
    let kept = lists[1].iter().filter(|item| local.contains(item) || !base.contains(item));
    let added = lists[2].iter().filter(|item| !published.contains(item) && !base.contains(item));
    Some(kept.chain(added).filter(|item| !overruled.contains(item)).cloned().collect())
}

/// Whether `value` is a list of just these items, in any order.
pub(crate) fn holds_exactly(value: &Value, items: &[Value]) -> bool {
    value.as_array().is_some_and(|found| {
        found.len() == items.len()
            && HashSet::<&Value>::from_iter(found) == HashSet::from_iter(items)
    })
}

fn items(key: &str, value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        Value::String(tags) if key == TAGS => {
            split_tags(tags).into_iter().map(Value::from).collect()
        }
        single => vec![single.clone()],
    }
}
