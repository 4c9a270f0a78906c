//! The IP addresses in logs, of either version: find them, match them against networks, and group or anonymize them.
#![forbid(unsafe_code)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

rddsh_plugin::plugin! {
    name = inet;

    /// The standard spelling of an address, or `None` if the text is not one.
    /// @example inet.parse("2001:0DB8:0:0::1") ==> Some(2001:db8::1)
    /// @example inet.parse("::ffff:10.1.2.3") ==> Some(10.1.2.3)
    fn parse(text: &str) -> Option<String> {
        Some(address_in(text).ok()?.to_string())
    }

    /// The addresses in a line, without their ports.
    /// @example inet.find_all("12:30:01 src:10.1.2.3:22 to [::1]:80, via 10.0.0.1.") ==> Array(10.1.2.3, ::1, 10.0.0.1)
    fn find_all(line: &str) -> Vec<&str> {
        let words = line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | ':' | '_'));
        words.filter_map(address_within).collect()
    }

    /// Whether an address lies in a network, which is written with the length of its prefix.
    /// @example inet.in_network("10.1.2.3", "10.0.0.0/8") ==> true
    /// @example inet.in_network("2001:db8::1", "0.0.0.0/0") ==> false
    fn in_network(address: &str, network: &str) -> Result<bool, String> {
        let malformed = || format!("{network:?} is not a network such as 10.0.0.0/8");
        let (start, bits) = network.split_once('/').ok_or_else(malformed)?;
        let (start, bits) = start.parse().ok().zip(bits.parse().ok()).ok_or_else(malformed)?;
        let (start, address) = (masked(start, bits)?, address_in(address)?);
        Ok(address.is_ipv4() == start.is_ipv4() && masked(address, bits)? == start)
    }

    /// Whether an address is private, loopback or link-local, and so not from the internet.
    /// @example inet.is_private("172.20.0.5") ==> true
    fn is_private(address: &str) -> Result<bool, String> {
        Ok(match address_in(address)? {
            IpAddr::V4(v4) => v4.is_private() || v4.is_loopback() || v4.is_link_local(),
            IpAddr::V6(v6) => v6.is_unique_local() || v6.is_loopback() || v6.is_unicast_link_local(),
        })
    }

    /// The network of an address, with a prefix of `v4_bits` or `v6_bits` as its version has it.
    /// @example inet.network("203.0.113.77", 24, 48) ==> 203.0.113.0/24
    /// @example inet.network("2001:db8:1:2::9", 24, 48) ==> 2001:db8:1::/48
    fn network(address: &str, v4_bits: i64, v6_bits: i64) -> Result<String, String> {
        let address = address_in(address)?;
        let bits = if address.is_ipv4() { v4_bits } else { v6_bits };
        Ok(format!("{}/{bits}", masked(address, bits)?))
    }
}

/// A server that listens on both versions logs an IPv4 client as `::ffff:10.1.2.3`.
fn address_in(text: &str) -> Result<IpAddr, String> {
    text.parse().map(|address: IpAddr| address.to_canonical()).map_err(|_| format!("{text:?} is not an IP address"))
}

/// The address in a word that may also have a label, a port or punctuation.
fn address_within(word: &str) -> Option<&str> {
    let word = word.trim_matches('.');
    let is_v6 = |text: &&str| *text != "::" && text.parse::<Ipv6Addr>().is_ok();
    let v6 = [Some(word), word.strip_suffix(':')].into_iter().flatten().find(is_v6);
    v6.or_else(|| word.split(':').find(|part| part.parse::<Ipv4Addr>().is_ok()))
}

/// The address with all but its first `bits` cleared.
fn masked(address: IpAddr, bits: i64) -> Result<IpAddr, String> {
    Ok(match (address, bits) {
        (IpAddr::V4(v4), 0..=32) => (v4 & Ipv4Addr::from(u32::MAX.unbounded_shl(32 - bits as u32))).into(),
        (IpAddr::V6(v6), 0..=128) => (v6 & Ipv6Addr::from(u128::MAX.unbounded_shl(128 - bits as u32))).into(),
        _ => return Err(format!("{address} has no prefix of {bits} bits")),
    })
}
