//! A datagram in words.

use super::{
    Answer, Challenge, Close, Cursor, Header, Hello, Keepalive, Malformed, Open, Reader, Reset,
    Sealing, Segment, Status, Truncated, Type, Welcome,
};
use crate::transport::VERSION;

/// Describes the UDP payload of a `plain` connection, one part a line. It is for study and
/// debugging: the wording is not stable.
pub fn describe(datagram: &[u8]) -> Result<Vec<String>, Malformed> {
    let mut cursor = Cursor(datagram);
    let header = Header::read(&mut cursor)?;
    let mut lines = vec![format!(
        "{:?}{}",
        header.kind,
        if header.ack { " ACK" } else { "" }
    )];
    if header.id && !matches!(header.kind, Type::Reset | Type::Segment) {
        lines.push(format!("connection {}", hex::encode(cursor.array::<4>()?)));
    }
    match header.kind {
        Type::Open if header.ack => lines.push(match Answer::read(cursor)?.status {
            Status::Welcome(greeting) => format!("{:?}", Welcome::read(greeting)?),
            status => format!("{status:?}"),
        }),
        Type::Open => lines.push(describe_open(cursor)?),
        Type::Keepalive => lines.push(format!("{:?}", Keepalive::read(cursor.0, header.ack)?)),
        Type::Sleep => lines.push(super::sleep::describe(cursor.0, header.ack)?),
        Type::Path => lines.push(format!("{:?}", Challenge::read(cursor.0)?)),
        Type::Reset => lines.push(format!("{:?}", Reset::read(&header, cursor)?)),
        Type::Segment => lines.push(format!("{:?}", Segment::read(cursor)?)),
        Type::Padding => {}
        Type::Close if header.ack => {}
        Type::Close => lines.push(format!("{:?}", Close::read(cursor.0)?)),
        Type::Data | Type::Ack => describe_body(Reader::new(&header, cursor.0), &mut lines)?,
    }
    Ok(lines)
}

fn describe_open(mut cursor: Cursor) -> Result<String, Malformed> {
    let (version, attempt) = Open::read_invariant(&mut cursor)?;
    if version != VERSION {
        return Ok(format!("version {version}"));
    }
    let open = Open::read(attempt, cursor)?;
    Ok(match open.sealing {
        Sealing::Plain => format!("{:?}", Hello::read(open.handshake)?),
        sealing => format!("{sealing:?}"),
    })
}

fn describe_body(mut reader: Reader, lines: &mut Vec<String>) -> Result<(), Malformed> {
    while let Some(ack) = reader.ack()? {
        let bitmap = hex::encode(ack.bitmap);
        lines.push(format!(
            "ack {:?} {} [{bitmap}]",
            ack.lane, ack.number.remainder
        ));
    }
    while let Some(record) = reader.record()? {
        let kind = record.kind;
        let mut line = format!("{:?} {:?} priority {}", kind.lane, kind.form, kind.priority);
        let whole = |first: Truncated| u64::from(first.remainder) + record.position;
        if kind.lane.is_reliable() {
            line += &format!(" sequence {}", whole(record.sequence));
        }
        if kind.is_numbered() {
            line += &format!(" number {}", whole(record.number));
        }
        lines.push(format!("{line} [{}]", hex::encode(record.payload)));
    }
    Ok(())
}
