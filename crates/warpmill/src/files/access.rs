//! Who may use a file, and how a new file takes that over from an old one.
//!
//! Only root can give a file to another owner, or to a group that it is not in. What the old file
//! allowed its group must not go to another, so then the permissions are narrowed.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;
const OWNER_BITS: u32 = 0o700;
const GROUP_BITS: u32 = 0o070;
const OTHER_BITS: u32 = 0o007;

/// The attribute that holds a POSIX access control list. After a version of four bytes, each entry
/// has a tag of two bytes, permissions of two, and an id of four, all little-endian.
const ACL: &str = "system.posix_acl_access";
const MOST_ACL_BYTES: usize = 64 << 10;
const TAG_OF_GROUP: u8 = 0x04;
const TAG_OF_OTHERS: u8 = 0x20;

/// A file's owner, group, permissions and access control list.
pub struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    acl: Option<Vec<u8>>,
}

fn read_acl(file: &File) -> io::Result<Option<Vec<u8>>> {
    let mut buffer = vec![0; MOST_ACL_BYTES];
    match fgetxattr(file, ACL, &mut buffer[..]) {
        Ok(length) => Ok(Some(buffer[..length].to_vec())),
        Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn write_acl(file: &File, acl: Option<&[u8]>) -> io::Result<()> {
    if let Some(acl) = acl {
        return Ok(fsetxattr(file, ACL, acl, XattrFlags::empty())?);
    }
    // A new file may have got a list from its folder.
    match fremovexattr(file, ACL) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

impl Access {
    /// The mode to create a file with, so that nobody opens it before it has its access.
    pub const PRIVATE: u32 = 0o600;

    /// That of an open file.
    pub fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            owner: metadata.uid(),
            group: metadata.gid(),
            mode: metadata.mode() & 0o7777,
            acl: read_acl(file)?,
        })
    }

    /// Gives it to a new and private file as far as the system allows, and never gives more.
    pub fn give_to(mut self, file: &File) -> io::Result<()> {
        // Either may be refused, and some file systems have no owners. The result shows what held.
        let _ = fchown(file, None, Some(self.group));
        let _ = fchown(file, Some(self.owner), None);
        let now = file.metadata()?;
        if now.uid() != self.owner {
            self.mode &= !SETUID;
        }
        if now.gid() != self.group {
            self.narrow_for_another_group();
        }
        // Without its list, the bits alone could let in someone whom the list keeps out.
        if write_acl(file, self.acl.as_deref()).is_err() {
            self.mode &= OWNER_BITS;
        }
        // Some file systems have no permissions either.
        let _ = file.set_permissions(Permissions::from_mode(self.mode));
        Ok(())
    }

    /// Members of the old group now count as others, and others may be in the new group. So neither
    /// class may get what one of them lacked.
    fn narrow_for_another_group(&mut self) {
        self.mode &= !SETGID;
        let mut common = ((self.mode & GROUP_BITS) >> 3) & self.mode & OTHER_BITS;
        let Some(acl) = &mut self.acl else {
            self.mode = (self.mode & !(GROUP_BITS | OTHER_BITS)) | (common << 3) | common;
            return;
        };
        // With a list, the mode's group bits are a mask over the entries, and the group has an
        // entry of its own. That comes before the entry for others.
        for [tag, _, permissions, ..] in acl[4..].as_chunks_mut::<8>().0 {
            if *tag == TAG_OF_GROUP {
                common &= u32::from(*permissions);
                // The list may keep out another group, whose members could be in the new one.
                *permissions = 0;
            } else if *tag == TAG_OF_OTHERS {
                *permissions = common as u8;
            }
        }
        self.mode = (self.mode & !OTHER_BITS) | common;
    }
}
