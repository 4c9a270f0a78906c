//! The text by which a type is known outside its session. Object files hold it, so it must never change.

use super::{
    Checked, Checker,
    types::{Con, Ty},
};

impl Checker {
    /// A type, and then the fields of each of the user's classes in it: `(Int, Host) with Host(name: String)`.
    pub(super) fn schema(&mut self, ty: &Ty) -> Checked<String> {
        let mut text = without_names(ty).to_string();
        let (mut pending, mut seen) = (vec![ty.clone()], Vec::new());
        while let Some(ty) = pending.pop() {
            pending.extend(ty.args().iter().rev().cloned());
            let Some(&Con::Class(id, _)) = ty.con() else { continue };
            if id.in_prelude || seen.contains(&id) {
                continue;
            }
            seen.push(id);
            let (types, class) = (self.declared_fields(id)?, self.class(id));
            let fields = class.ast.fields.iter().zip(types.iter());
            let fields: Vec<_> =
                fields.map(|(field, ty)| format!("{}: {}", field.name.text, without_names(ty))).collect();
            text += &format!(" with {}({})", class.owner.receiver, fields.join(", "));
            pending.extend(types.iter().rev().cloned());
        }
        Ok(text)
    }
}

/// The names in a tuple do not affect which types are equal.
fn without_names(ty: &Ty) -> Ty {
    match ty {
        Ty::Con(Con::Tuple(_), fields) => Ty::tuple(fields.iter().map(without_names)),
        Ty::Con(con, args) => Ty::of(con.clone(), args.iter().map(without_names)),
        Ty::Var(_) => ty.clone(),
    }
}
