//! Memory that is used again, since new pages cost as much as decoding into them.

use std::sync::Arc;

use parking_lot::Mutex;

pub struct Pool<T>(Arc<Mutex<Vec<Vec<T>>>>);

impl<T> Pool<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn take(&self) -> Vec<T> {
        self.0.lock().pop().unwrap_or_default()
    }

    pub fn put(&self, memory: Vec<T>) {
        self.0.lock().push(memory);
    }
}

impl<T> Clone for Pool<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
