//! The nodes' rows, through which they know of each other.

use jiff::Timestamp;
use prost::Message;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, DbBackend, EntityTrait, QueryFilter, QuerySelect, Statement,
    sea_query::Expr,
};
use tierce_proto as pb;

use super::{
    Error, Store, bulk,
    entities::{app, node},
    sessions::{self, Role},
};
use crate::model::{AppName, NodeId, instant};

/// A node, as the database has it.
#[derive(Clone)]
pub struct Member {
    pub id: NodeId,
    pub beat: i64,
    /// What it says of itself, but for the state `lost`.
    pub node: pb::Node,
    pub secret: String,
    pub certificate: String,
}

/// Who loaded an app last.
#[derive(Clone)]
pub struct Claim {
    pub owner: Option<NodeId>,
    pub epoch: u64,
}

pub struct Roll {
    pub members: Vec<Member>,
    pub claims: Vec<(AppName, Claim)>,
}

impl Store {
    /// Writes the node's row, and reads every node's and every app's.
    pub async fn call_roll(&self, me: &Member) -> Result<Roll, Error> {
        let body = pb::StoredNode {
            node: Some(me.node.clone()),
            secret: me.secret.clone(),
            certificate: me.certificate.clone(),
        }
        .encode_to_vec();
        let row = node::Model { id: me.id.to_string(), beat: me.beat, lost: 0, body };
        self.between_commits(async |db| {
            bulk::upsert::<node::Entity>(db, vec![row]).await?;
            // Apps first, so that an owner which has only just joined is among the nodes.
            let claims =
                app::Entity::find().select_only().columns([app::Column::Name, app::Column::Owner, app::Column::Epoch]);
            let claims = claims.into_tuple::<(String, String, i64)>().all(db).await?;
            let claims = claims.iter().filter_map(|(name, owner, epoch)| {
                Some((name.parse().ok()?, Claim { owner: owner.parse().ok(), epoch: *epoch as u64 }))
            });
            let members = node::Entity::find().all(db).await?;
            Ok(Roll { members: members.iter().filter_map(member).collect(), claims: claims.collect() })
        })
        .await
    }

    /// The server's clock. SQLite has none of its own.
    pub async fn clock(&self) -> Result<Option<Timestamp>, Error> {
        let sql = match self.backend {
            DbBackend::Postgres => "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
            DbBackend::MySql => "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
            _ => return Ok(None),
        };
        self.between_commits(async |db| {
            let row = db.query_one_raw(Statement::from_string(self.backend, sql)).await?;
            Ok(row.map(|row| row.try_get_by_index(0)).transpose()?.map(instant::from_micros))
        })
        .await
    }

    /// Frees the rows that a node has locked, and unless it has beaten again, tells all nodes that it is lost.
    pub async fn declare_lost(&self, member: &Member) -> Result<bool, Error> {
        let mark = node::Entity::update_many().col_expr(node::Column::Lost, Expr::value(1));
        let mark = mark.filter(node::Column::Id.eq(member.id.as_str())).filter(node::Column::Beat.eq(member.beat));
        self.end_transactions(&member.id).await?;
        self.between_commits(async |db| {
            sessions::end(db, &member.id, Role::Beater).await?;
            Ok(mark.exec(db).await?.rows_affected == 1)
        })
        .await
    }

    pub async fn end_transactions(&self, node: &NodeId) -> Result<(), Error> {
        self.between_commits(async |db| sessions::end(db, node, Role::Writer).await).await
    }

    /// Deletes a node's row, which leaves its apps to the others.
    pub async fn forget_node(&self, node: &NodeId) -> Result<(), Error> {
        let delete = node::Entity::delete_by_id(node.as_str());
        self.between_commits(async |db| Ok(delete.exec(db).await.map(drop)?)).await
    }

    pub async fn forget_nodes(&self) -> Result<(), Error> {
        self.between_commits(async |db| Ok(node::Entity::delete_many().exec(db).await.map(drop)?)).await
    }

    /// Runs statements that each stand alone. On a server they wait for none of this node's commits.
    pub(super) async fn between_commits<T>(
        &self,
        work: impl AsyncFnOnce(&DatabaseConnection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(beater) = &self.beater else {
            let _writing = self.writing.lock().await;
            return self.writer.run(work).await;
        };
        let result = beater.run(work).await;
        if result.is_err() {
            beater.renew().await;
        }
        result
    }
}

fn member(row: &node::Model) -> Option<Member> {
    let pb::StoredNode { node, secret, certificate } = pb::StoredNode::decode(&*row.body).ok()?;
    let mut node = node?;
    if row.lost != 0 {
        node.set_state(pb::node::State::Lost);
    }
    Some(Member { id: row.id.parse().ok()?, beat: row.beat, node, secret, certificate })
}
