//! Spreads apps over nodes. Every node works out the same from the same rows, so none has to lead.

use std::collections::BTreeMap;

/// Given each app's owner, says which of `nodes` should have it. No more apps move than an even count takes.
pub fn spread<'a, N: Ord>(nodes: &[&'a N], owners: &[Option<&N>]) -> Vec<Option<&'a N>> {
    let mut shares: BTreeMap<&N, Vec<usize>> = nodes.iter().map(|&node| (node, Vec::new())).collect();
    let mut homeless = Vec::new();
    for (app, owner) in owners.iter().enumerate() {
        let node = nodes.iter().find(|node| Some(**node) == *owner);
        node.and_then(|node| shares.get_mut(node)).unwrap_or(&mut homeless).push(app);
    }
    for app in homeless {
        shares.values_mut().min_by_key(|share| share.len()).into_iter().for_each(|smallest| smallest.push(app));
    }
    loop {
        let mut by_size: Vec<_> = shares.values_mut().collect();
        by_size.sort_by_key(|share| share.len());
        match &mut by_size[..] {
            [smallest, .., largest] if largest.len() > smallest.len() + 1 => smallest.extend(largest.pop()),
            _ => break,
        }
    }
    let mut planned = vec![None; owners.len()];
    for (node, share) in shares {
        share.into_iter().for_each(|app| planned[app] = Some(node));
    }
    planned
}

#[cfg(test)]
mod tests {
    /// Each letter of `owners` is an app on that node, and `-` one with no owner.
    fn spread(nodes: &str, owners: &str) -> String {
        let (nodes, owners): (Vec<_>, Vec<_>) = (nodes.chars().collect(), owners.chars().collect());
        let planned = super::spread(&Vec::from_iter(&nodes), &Vec::from_iter(owners.iter().map(Some)));
        planned.iter().map(|node| node.unwrap_or(&'-')).collect()
    }

    #[test]
    fn apps_are_spread_evenly_with_the_fewest_moves() {
        for (nodes, owners, planned) in [
            ("abc", "-----", "abcab"),
            ("abc", "ccbba", "ccbba"),
            ("ab", "abcabc", "abaabb"),
            ("abc", "aaabbb", "aacbbc"),
            ("ab", "a", "a"),
            ("", "ab", "--"),
        ] {
            assert_eq!(spread(nodes, owners), planned, "{owners} over {nodes}");
        }
    }

    #[test]
    fn a_plan_that_is_half_carried_out_ends_even_and_then_rests() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut owners: Vec<_> = (0..random.usize(..20)).map(|_| random.char('a'..='e')).collect();
            for _ in 0..100 {
                let planned = spread("abc", &String::from_iter(&owners));
                for (owner, planned) in owners.iter_mut().zip(planned.chars()).filter(|_| random.bool()) {
                    *owner = if *owner == planned || *owner == '-' { planned } else { '-' };
                }
            }
            let (owners, count) = (String::from_iter(&owners), owners.len());
            assert_eq!(spread("abc", &owners), owners);
            assert!(['a', 'b', 'c'].iter().all(|&node| owners.matches(node).count().abs_diff(count / 3) <= 1));
        }
    }
}
