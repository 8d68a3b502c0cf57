//! Integers in seven-bit groups, lowest first.

use fairlane_core::encoding::Reader;

use super::{Decoded, Malformed};

#[inline]
pub(super) fn put(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(super) fn get<T: TryFrom<u64>>(reader: &mut Reader<'_>) -> Decoded<T> {
    let mut value = 0;
    for group in 0..10 {
        let byte = reader.u8()?;
        value |= u64::from(byte & 0x7f) << (7 * group);
        if byte < 0x80 {
            return T::try_from(value).map_err(|_| Malformed);
        }
    }
    Err(Malformed)
}

#[inline]
pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline]
pub(super) fn get_bytes<'a>(reader: &mut Reader<'a>) -> Decoded<&'a [u8]> {
    let len = get(reader)?;
    Ok(reader.take(len)?)
}
