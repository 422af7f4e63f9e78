//! Groups the rows of a select, and rewrites its later clauses in terms of keys and aggregates.

use column::quoted;
use expr::Expr;
use expr::layout::EQUAL;
use operators::join::JoinKind;

use super::Binder;
use super::assemble::{Clauses, Steps, refuse_aggregates};
use super::level::{Field, Step};
use crate::fault::Result;
use crate::node::{Correlation, Id, Node, Operator, column};

struct Grouping<'g> {
    keys: Vec<(Id, Expr)>,
    calls: Vec<(Id, Expr)>,
    /// The steps as they are over rows.
    steps: &'g Steps,
    /// Those that are needed over groups.
    later_steps: Vec<Step>,
    fields: &'g [Field],
}

fn id_of<'a>(named: &'a [(Id, Expr)], expr: &Expr) -> Option<&'a Id> {
    named.iter().find(|(_, own)| own == expr).map(|(id, _)| id)
}

impl Binder<'_> {
    /// The groups of a node, and the steps that may follow.
    pub(super) fn group(
        &mut self,
        mut node: Node,
        mut steps: Steps,
        keys: Vec<Expr>,
        clauses: &mut Clauses,
        fields: &[Field],
    ) -> Result<(Node, Steps)> {
        let mut grouping = Grouping {
            keys: Vec::new(),
            calls: Vec::new(),
            steps: &steps,
            later_steps: Vec::new(),
            fields,
        };
        for key in &keys {
            refuse_aggregates(key, "`group by`")?;
            steps.refuse_windows(key, "`group by`")?;
            if id_of(&grouping.keys, key).is_none() {
                let name = fields
                    .iter()
                    .find(|field| column(&field.id) == *key)
                    .map_or("", |field| &field.name);
                grouping.keys.push((self.id_for(name), key.clone()));
            }
        }
        for expr in clauses.later_exprs() {
            *expr = self.over_groups(expr, &mut grouping)?;
        }
        let Grouping { keys: named_keys, calls, later_steps, .. } = grouping;

        steps.group_keys = keys;
        for (_, expr) in named_keys.iter().chain(&calls) {
            steps.refuse_windows(expr, "an aggregate")?;
            node = steps.provide(node, expr);
        }
        node = match &steps.correlation {
            Some(correlation) => self.group_each(node, named_keys, calls, correlation),
            None => node.then(Operator::Aggregate { keys: named_keys, calls }),
        };
        Ok((node, Steps::new(later_steps, steps.correlation)))
    }

    fn over_groups(&mut self, expr: &Expr, grouping: &mut Grouping<'_>) -> Result<Expr> {
        expr.rewritten(&mut |part| {
            // A constant is the same over groups, and some functions need theirs as it was typed.
            if let Some(id) = id_of(&grouping.keys, part)
                && !part.columns().is_empty()
            {
                return Ok(Some(column(id)));
            }
            match part {
                Expr::Call(..) => {
                    if id_of(&grouping.calls, part).is_none() {
                        grouping.calls.push((self.new_id(), part.clone()));
                    }
                    Ok(id_of(&grouping.calls, part).map(|id| column(id)))
                }
                Expr::Column(id) => self.keep_over_groups(id, grouping).map(|()| None),
                _ => Ok(None),
            }
        })
    }

    /// Sees to it that a column that is no key has a value for each group.
    fn keep_over_groups(&mut self, id: &str, grouping: &mut Grouping<'_>) -> Result<()> {
        let mut parameters = grouping.steps.correlation.iter().flat_map(|own| &own.parameters);
        if parameters.any(|(own, _)| own == id)
            || grouping.later_steps.iter().any(|step| step.id == id)
        {
            return Ok(());
        }
        let Some(mut step) = grouping.steps.all.iter().find(|step| step.id == id).cloned() else {
            let field = grouping.fields.iter().find(|field| field.id == id);
            let name = field.map_or(id, |field| &field.name);
            return Err(format!(
                "{} is not in `group by`, so it needs an aggregate such as first({})",
                quoted(name.as_bytes()),
                expr::spelled(name)
            )
            .into());
        };
        for expr in step.operator.exprs_mut() {
            *expr = self.over_groups(expr, grouping)?;
        }
        grouping.later_steps.push(step);
        Ok(())
    }

    /// The groups for each row of a subquery's domain, beside that row.
    fn group_each(
        &mut self,
        node: Node,
        mut keys: Vec<(Id, Expr)>,
        mut calls: Vec<(Id, Expr)>,
        correlation: &Correlation,
    ) -> Node {
        let is_one_group = keys.is_empty();
        let number = self.new_id();
        keys.insert(0, (number.clone(), column(&correlation.number)));
        // Without keys there is a group even of no rows. Its counts are 0, and the rest is missing.
        let mut counts = Vec::new();
        for (id, call) in &mut calls {
            if matches!(call, Expr::Call(name, _) if name == "count" || name == Expr::COUNT_DISTINCT)
            {
                let own = std::mem::replace(id, self.new_id());
                counts.push((own, column(id).or_else(Expr::integer(0))));
            }
        }
        let conditions = vec![column(&correlation.number).test(EQUAL, column(&number))];
        let join = match is_one_group {
            true => Operator::Join(JoinKind::Left, conditions),
            false => Operator::Inner(conditions),
        };
        let domain = Node::new(Operator::Domain(correlation.clone()), Vec::new());
        Node::new(join, vec![domain, node.then(Operator::Aggregate { keys, calls })])
            .compute(counts)
    }
}
