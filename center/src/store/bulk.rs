//! Statements over thousands of rows, in few enough shapes that each is prepared only once.

use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DbBackend, DbErr, EntityTrait, IdenStatic, IntoActiveModel,
    Iterable, PrimaryKeyToColumn, Statement, Value,
    sea_query::{Expr, ExprTrait, extension::postgres::PgFunc},
};

/// A quarter of the smallest packet that MySQL or MariaDB allows by default.
const STATEMENT_BYTES: usize = 4 << 20;
const STATEMENT_ROWS: usize = 256;

/// Writes `rows`, each in the place of any with its key. No two may share one.
pub async fn upsert<E: EntityTrait>(db: &impl ConnectionTrait, rows: Vec<E::Model>) -> Result<(), DbErr>
where
    E::Model: IntoActiveModel<E::ActiveModel>,
{
    if rows.is_empty() {
        return Ok(());
    }
    let (backend, columns) = (db.get_database_backend(), Vec::from_iter(E::Column::iter()));
    let mut values = Vec::with_capacity(rows.len() * columns.len());
    for mut row in rows.into_iter().map(IntoActiveModel::into_active_model) {
        values.extend(columns.iter().filter_map(|&column| row.take(column).into_value()));
    }
    if backend == DbBackend::Postgres {
        let arrays = (1..=columns.len()).map(|i| format!("${i}")).collect::<Vec<_>>().join(", ");
        let sql = upsert_sql::<E>(backend, &format!("SELECT * FROM unnest({arrays})"));
        return db
            .execute_raw(Statement::from_sql_and_values(backend, sql, by_column(values, columns.len())))
            .await
            .map(drop);
    }
    let row = format!("({})", vec!["?"; columns.len()].join(","));
    let mut values = values.into_iter();
    while values.len() > 0 {
        let chunk = padded(rows_that_fit(values.as_slice(), columns.len()), columns.len(), &mut values);
        let count = chunk.len() / columns.len();
        let sql = upsert_sql::<E>(backend, &format!("VALUES {}", vec![row.as_str(); count].join(",")));
        db.execute_raw(Statement::from_sql_and_values(backend, sql, chunk)).await?;
    }
    Ok(())
}

/// Conditions that together match the rows whose `column` is among `values`.
pub fn among<V: Into<Value>>(
    backend: DbBackend,
    column: impl ColumnTrait,
    values: impl IntoIterator<Item = V>,
) -> Vec<Expr> {
    let values: Vec<Value> = values.into_iter().map(Into::into).collect();
    if backend == DbBackend::Postgres && !values.is_empty() {
        return vec![Expr::col(column).eq(PgFunc::any(array(values)))];
    }
    let (mut values, mut conditions) = (values.into_iter(), Vec::new());
    while values.len() > 0 {
        conditions.push(Expr::col(column).is_in(padded(Ord::min(values.len(), STATEMENT_ROWS), 1, &mut values)));
    }
    conditions
}

/// Takes `rows` rows, and repeats the last up to a multiple of eight. That changes no result, and costs less than
/// another statement for the remainder would.
fn padded(rows: usize, width: usize, values: &mut impl Iterator<Item = Value>) -> Vec<Value> {
    let mut chunk: Vec<_> = values.take(rows * width).collect();
    let last = chunk.len() - width..chunk.len();
    if rows > 8 && bytes(&chunk[last.clone()]) < 4096 {
        (rows..rows.next_multiple_of(8)).for_each(|_| chunk.extend_from_within(last.clone()));
    }
    chunk
}

fn rows_that_fit(values: &[Value], width: usize) -> usize {
    let mut taken = 0;
    let fits = |row: &&[Value]| {
        let had_room = taken < STATEMENT_BYTES;
        taken += bytes(row);
        had_room
    };
    values.chunks(width).take(STATEMENT_ROWS).take_while(fits).count()
}

fn bytes(row: &[Value]) -> usize {
    row.iter().map(|value| if let Value::Bytes(Some(body)) = value { body.len() } else { 0 }).sum()
}

fn by_column(values: Vec<Value>, width: usize) -> Vec<Value> {
    let mut columns = vec![Vec::new(); width];
    for (i, value) in values.into_iter().enumerate() {
        columns[i % width].push(value);
    }
    columns.into_iter().map(array).collect()
}

fn array(values: Vec<Value>) -> Value {
    Value::Array(values[0].array_type(), Some(Box::new(values)))
}

fn upsert_sql<E: EntityTrait>(backend: DbBackend, rows: &str) -> String {
    let columns: Vec<_> = E::Column::iter().map(|column| column.as_str()).collect();
    let key: Vec<_> = E::PrimaryKey::iter().map(|key| key.into_column().as_str()).collect();
    let updates = |update: fn(&str) -> String| {
        columns
            .iter()
            .filter(|column| !key.contains(column))
            .map(|column| update(column))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let on_conflict = match backend {
        DbBackend::MySql => format!("ON DUPLICATE KEY UPDATE {}", updates(|c| format!("{c} = VALUES({c})"))),
        _ => format!("ON CONFLICT ({}) DO UPDATE SET {}", key.join(", "), updates(|c| format!("{c} = excluded.{c}"))),
    };
    format!("INSERT INTO {} ({}) {rows} {on_conflict}", E::default().table_name(), columns.join(", "))
}
