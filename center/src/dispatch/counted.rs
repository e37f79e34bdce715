use prost::{
    DecodeError, Message,
    bytes::{Buf, BufMut},
    encoding::{DecodeContext, WireType, skip_field},
};

use crate::model::limits;

/// A message that stops taking fields past the limit on items, since each takes far more memory than bytes.
#[derive(Default)]
pub struct Counted<M> {
    message: M,
    fields: usize,
}

impl<M> Counted<M> {
    pub fn whole(self) -> Option<M> {
        (self.fields <= limits::REQUEST_ITEMS).then_some(self.message)
    }
}

impl<M: Message> Message for Counted<M> {
    fn merge_field(
        &mut self,
        tag: u32,
        kind: WireType,
        bytes: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        self.fields += 1;
        match self.fields <= limits::REQUEST_ITEMS {
            true => self.message.merge_field(tag, kind, bytes, context),
            false => skip_field(kind, tag, bytes, context),
        }
    }

    fn encode_raw(&self, bytes: &mut impl BufMut) {
        self.message.encode_raw(bytes);
    }

    fn encoded_len(&self) -> usize {
        self.message.encoded_len()
    }

    fn clear(&mut self) {
        self.message.clear();
        self.fields = 0;
    }
}

#[cfg(test)]
mod tests {
    use tierce_proto::SyncResponse;

    use super::*;

    #[test]
    fn a_message_is_whole_up_to_the_limit() {
        let held = |count| {
            Counted::<SyncResponse>::decode(&*[0x0a, 0].repeat(count)).unwrap().whole().map(|sync| sync.held.len())
        };
        assert_eq!((held(limits::REQUEST_ITEMS), held(limits::REQUEST_ITEMS + 1)), (Some(limits::REQUEST_ITEMS), None));
    }
}
