//! The types of lists and structs, and of what lies within them. All are JSON text in an expression. A member
//! has the type that its file states, and else the one that its values are written in.

use arrow_schema::{DataType, Field, FieldRef};
use column::array_access::child_fields;
use column::arrays::{LISTS, is_carried_as, kind_of, value_type};
use column::{Error, Kind, Names, Result, quoted, type_name};

use crate::functions::forms::native;
use crate::layout::*;
use crate::natives::NATIVES;
use crate::{Compiler, Expr};

/// The test of a [`MEMBER`] that leaves a string its quotes.
pub(crate) const AS_WRITTEN: u32 = 1;

impl Compiler<'_> {
    /// The type that the files state for a column or for what lies within one.
    pub(super) fn stated_field(&self, expr: &Expr) -> Result<Option<FieldRef>> {
        if let Expr::Function(CALL, number @ 0.., _) = expr
            && NATIVES[*number as usize].name == "string_split"
        {
            let piece = Field::new_list_field(DataType::Utf8, true);
            return Ok(Some(Field::new_list("string_split", piece, true).into()));
        }
        if let Expr::Input(input) = expr {
            return input.row_value().map_or(Ok(None), |value| self.stated_field(value));
        }
        let Expr::Function(MEMBER, _, parts) = expr else {
            return Ok(self.cell_of(expr)?.and_then(|column| self.source.stated_field(column)));
        };
        let Some(outer) = self.stated_field(&parts[0])? else { return Ok(None) };
        Ok(match (value_type(outer.data_type()), &parts[1]) {
            (DataType::Struct(members), Expr::Text(name)) => {
                let names =
                    Names::new(members.iter().map(|member| member.name().clone()).collect());
                let found = members.find(name).map(|(_, member)| member.clone());
                let cause = || {
                    format!(
                        "within {}, {}",
                        quoted(outer.name().as_bytes()),
                        names.explain_unknown(name)
                    )
                };
                Some(found.ok_or_else(|| Error::Usage(cause()))?)
            }
            (DataType::Map(entries, _), _) => child_fields(entries.data_type()).pop().cloned(),
            (DataType::Struct(_) | DataType::Union(..), _) => None,
            (other, _) if other.is_primitive() || *other == DataType::Boolean => {
                let name = quoted(outer.name().as_bytes());
                let cause = format!("{name} is {}, which has no members", type_name(other));
                return Err(Error::Usage(cause));
            }
            (other, _) => child_fields(other).pop().cloned(),
        })
    }

    /// Whether an expression is known to give lists.
    pub fn is_list(&self, expr: &Expr) -> Result<bool> {
        let field = self.stated_field(expr)?;
        Ok(field.is_some_and(|field| field.data_type().is_list() || is_carried_as(LISTS, &field)))
    }

    /// Whether it is known to give lists of texts, at any depth.
    pub fn lists_texts(&self, expr: &Expr) -> Result<bool> {
        let Some(field) = self.stated_field(expr)? else { return Ok(false) };
        let mut data_type = value_type(field.data_type());
        while data_type.is_list() {
            data_type = value_type(child_fields(data_type)[0].data_type());
            if data_type.is_string() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The function on lists that a function on text stands for, if it is given a list.
    pub(super) fn form_for_lists(&self, expr: &Expr) -> Result<Option<Expr>> {
        let (name, operands) = match expr {
            Expr::Function(LENGTH, 0, operands) => ("list_length", operands),
            Expr::Function(HAS_PART, place, operands) if *place as u32 == ANYWHERE => {
                ("list_contains", operands)
            }
            _ => return Ok(None),
        };
        Ok(self.is_list(&operands[0])?.then(|| native(name, operands.clone())))
    }

    /// The type of a member or an item, if the files state one.
    pub fn stated_member_kind(&self, member: &Expr) -> Result<Option<Kind>> {
        Ok(self.stated_field(member)?.and_then(|field| kind_of(&field)))
    }

    /// Its type in any case. Unless that must be `whole`, it may be that of the first rows.
    pub(super) fn member_kind(&self, member: &Expr, is_whole: bool) -> Result<Kind> {
        if let Some(kind) = self.stated_member_kind(member)? {
            return Ok(kind);
        }
        let mut is_of_rows = true;
        let member = member.replaced(&mut |part| {
            let Expr::Input(input) = part else { return None };
            is_of_rows &= input.row_value().is_some();
            input.row_value().cloned()
        });
        if !is_of_rows || member.columns().is_empty() {
            return Ok(Kind::Text);
        }
        let mut compiler = Compiler::new(self.source, false);
        compiler.join(self.partners());
        let program = compiler.as_text(&member)?.program;
        let mut programs = compiler.into_programs();
        let reach = programs.instructions.last_mut().expect("a member was emitted");
        reach.test = AS_WRITTEN;
        self.source.written_kind(&member, &programs, program, is_whole)
    }
}
