// Buffers and mappings, as typed arrays.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported dtypeOf, override, toBytes */

const {GLib, Gsched} = imports.gi;
const {countBytes} = imports.overrides._gsched.collection;
const {wrap} = imports.overrides._gsched.common;
const {toValue} = imports.overrides._gsched.values;

const ARRAY_TYPES = {
    i8: Int8Array, u8: Uint8Array, i16: Int16Array, u16: Uint16Array, i32: Int32Array, u32: Uint32Array,
    i64: BigInt64Array, u64: BigUint64Array, f32: Float32Array, f64: Float64Array,
};

// Types that JavaScript lacks are given as their bits.
const STAND_INS = {bool: Uint8Array, i4: Uint8Array, u4: Uint8Array, f16: Uint16Array, bf16: Uint16Array};

function arrayType(dtype) {
    return ARRAY_TYPES[dtype] ?? STAND_INS[dtype] ?? Uint8Array;
}

function dtypeOf(array) {
    const dtype = array instanceof Uint8ClampedArray ? 'u8' : Object.keys(ARRAY_TYPES).find(name => array instanceof ARRAY_TYPES[name]);
    if (!dtype)
        throw new TypeError('A typed array is needed');
    return dtype;
}

// A Uint8Array stands for the bytes of any type. GJS itself would convert other arrays value by value.
function toBytes(data, dtype) {
    if (data instanceof GLib.Bytes)
        return data;
    if (dtypeOf(data) !== 'u8' && dtype && !(data instanceof arrayType(dtype)))
        throw new TypeError(`${dtype} takes a ${arrayType(dtype).name}, and a ${data.constructor.name} was given`);
    countBytes(data.byteLength);
    return new GLib.Bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
}

// GJS 1.74 never frees a GLib.Bytes after a call of one of its C methods, such as get_size(). toArray() is safe.
function fromBytes(bytes, dtype) {
    const Type = arrayType(dtype);
    const {buffer, byteOffset, byteLength} = bytes.toArray();
    return new Type(buffer, byteOffset, byteLength / Type.BYTES_PER_ELEMENT);
}

function override() {
    const {Buffer, Context, Mapping} = Gsched;
    Context.prototype.from_array = function (array, shape = [array.length], dtype = dtypeOf(array)) {
        return Buffer.new_from_bytes(this, dtype, shape, toBytes(array, dtype));
    };
    Context.prototype.zeros = function (shape, dtype = 'f32') {
        return Buffer.new(this, dtype, shape);
    };
    Object.defineProperty(Buffer.prototype, 'shape', {
        get() {
            return this.get_shape();
        },
    });
    Buffer.prototype.to_array = function (cancellable = null) {
        return fromBytes(this.read(cancellable), this.dtype);
    };
    Buffer.prototype.to_array_async = async function (cancellable = null) {
        return fromBytes(await this.read_async(cancellable), this.dtype);
    };
    Mapping.prototype.to_array = function () {
        return fromBytes(this.read(), this.get_dtype());
    };
    wrap(Gsched.Filter, 'apply', (original, picture, target = null) => original(picture, target));
    wrap(Buffer, 'fill', (original, value) => original(toValue(value)));
    wrap(Buffer, 'write', function (original, data) {
        return original(toBytes(data, this.dtype));
    });
    wrap(Mapping, 'write', function (original, offset, data) {
        return original(offset, toBytes(data, this.get_dtype()));
    });
}
