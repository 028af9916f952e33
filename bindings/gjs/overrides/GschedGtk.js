// Comfort for libgsched-gtk in GJS: a promise, as in Gsched.js.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported _init */

const {promisify} = imports.overrides._gsched.common;

function _init() {
    promisify(this, 'texture_from_buffer', 2);
}
