//! Columns in every layout that the kernels read, each with the memory that it owns.

use fastclf::column::{Chunk, Data, Dtype, Encoding, Grid, Label, Numbers, Text};

use super::Dice;
use super::values::{DTYPES, Number, any_pattern, encode};

/// Cells of one size, laid out with any stride and alignment.
pub struct Cells {
    bytes: Vec<u8>,
    first: usize,
    shape: [usize; 2],
    strides: [isize; 2],
    size: usize,
}

impl Cells {
    fn new(dice: &mut Dice, cells: &[u8], size: usize, width: usize) -> Self {
        let rows = cells.len() / size / width;
        let (offset, step) = (usize::from(dice.one_in(6)), size * dice.pick(&[1, 1, 1, 1, 3]));
        let mut strides = if dice.one_in(4) { [step, step * rows] } else { [step * width, step] }
            .map(|stride| stride as isize);
        let mut first = offset;
        if dice.one_in(6) {
            (first, strides[0]) = (first + (rows - 1) * strides[0] as usize, -strides[0]);
        }
        let mut bytes = vec![0xa5; offset + step * (rows * width - 1) + size];
        for (index, cell) in cells.chunks(size).enumerate() {
            let (row, column) = ((index / width) as isize, (index % width) as isize);
            let at = first.wrapping_add_signed(row * strides[0] + column * strides[1]);
            bytes[at..at + size].copy_from_slice(cell);
        }
        Self { bytes, first, shape: [rows, width], strides, size }
    }

    fn grid(&self) -> Grid<'_> {
        let start = self.bytes.as_ptr().wrapping_add(self.first);
        // SAFETY: `new` wrote every cell at its offset with checked indexing, and `self` is borrowed.
        unsafe { Grid::new(start, self.shape, self.strides, self.size) }
    }
}

enum Piece {
    Numbers(Cells, Dtype, Encoding),
    Bits(Vec<u8>, usize),
    Padded(Cells),
    Offsets(Vec<[u8; 4]>, Vec<u8>),
    LargeOffsets(Vec<[u8; 8]>, Vec<u8>),
    Views(Vec<[u8; 16]>, Vec<u8>),
    Coded(Cells, Box<Stored>),
}

impl Piece {
    fn numbers(dice: &mut Dice, dtype: Dtype, patterns: &[u64], width: usize) -> Self {
        if dtype == Dtype::Bool && width == 1 && dice.one_in(2) {
            let skipped = dice.below(20);
            let mut bytes = vec![0xff; (skipped + patterns.len()).div_ceil(8)];
            for (at, &bits) in (skipped..).zip(patterns) {
                bytes[at / 8] ^= u8::from(bits == 0) << (at % 8);
            }
            return Self::Bits(bytes, skipped);
        }
        let (size, swapped) = (dtype.size(), dice.one_in(6));
        let mut bytes: Vec<_> =
            patterns.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        if swapped != cfg!(target_endian = "big") {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        let encoding = if swapped { Encoding::ByteSwapped } else { Encoding::Native };
        Self::Numbers(Cells::new(dice, &bytes, size, width), dtype, encoding)
    }

    /// `None` is stored as something that cannot be decoded.
    fn text(dice: &mut Dice, words: &[Option<String>]) -> Self {
        if dice.one_in(4) && !words.iter().flatten().any(|word| word.ends_with('\0')) {
            let longest = words.iter().flatten().map(|word| word.chars().count()).max();
            let width = longest.unwrap_or(0).max(1) + dice.pick(&[0, 0, 1, 13]);
            let broken = dice.pick(&[0xd800, 0x11_0000, 0x8000_0061, u32::MAX]);
            let bytes = words.iter().flat_map(|word| {
                let mut points: Vec<_> = word
                    .as_ref()
                    .map_or(vec![broken], |word| word.chars().map(u32::from).collect());
                points.resize(width, 0);
                points.into_iter().flat_map(u32::to_ne_bytes)
            });
            return Self::Padded(Cells::new(dice, &bytes.collect::<Vec<_>>(), 4 * width, 1));
        }
        let broken = vec![0xff; dice.pick(&[1, 13, 16])];
        let mut data = vec![b'?'; dice.below(3)];
        let (mut ends, mut views) = (vec![data.len()], Vec::new());
        for word in words {
            let bytes = word.as_ref().map_or(&broken[..], String::as_bytes);
            let start = if word.is_some() { data.len() as u32 } else { u32::MAX };
            let mut view = (bytes.len() as u32).to_ne_bytes().to_vec();
            match bytes.len() {
                ..=12 => view.extend(bytes),
                _ => view.extend([&bytes[..4], &[0; 4], &start.to_ne_bytes()].concat()),
            }
            views.push(std::array::from_fn(|at| view.get(at).copied().unwrap_or(0)));
            data.extend(bytes);
            ends.push(data.len());
        }
        let ends = ends.into_iter();
        match dice.below(3) {
            0 => Self::Offsets(ends.map(|end| (end as u32).to_ne_bytes()).collect(), data),
            1 => Self::LargeOffsets(ends.map(|end| (end as u64).to_ne_bytes()).collect(), data),
            _ => Self::Views(views, data),
        }
    }

    fn data(&self) -> Data<'_> {
        match self {
            &Self::Numbers(ref cells, dtype, encoding) => {
                Data::Numbers(Numbers { grid: cells.grid(), dtype, encoding })
            }
            &Self::Bits(ref bytes, skipped) => Data::Numbers(Numbers {
                grid: Grid::from_slice(bytes, 1),
                dtype: Dtype::Bool,
                encoding: Encoding::Bits { skipped },
            }),
            Self::Padded(cells) => Data::Text(Text::Padded(cells.grid())),
            Self::Offsets(ends, data) => Data::Text(Text::Offsets(ends, data)),
            Self::LargeOffsets(ends, data) => Data::Text(Text::LargeOffsets(ends, data)),
            Self::Views(views, data) => Data::Text(Text::Views(views, vec![data])),
            Self::Coded(codes, values) => Data::Coded {
                codes: Numbers::native(codes.grid(), Dtype::I32),
                values: values.chunks(),
                missing: Vec::new(),
            },
        }
    }
}

/// A column's pieces, each with its number of cells.
pub struct Stored(Vec<(usize, Piece)>);

impl Stored {
    fn split<T>(
        dice: &mut Dice,
        mut cells: &[T],
        store: impl Fn(&mut Dice, &[T]) -> Piece,
    ) -> Self {
        let mut pieces = Vec::new();
        while !cells.is_empty() {
            let len = if dice.one_in(3) { 1 + dice.below(cells.len()) } else { cells.len() };
            pieces.push((len, store(dice, &cells[..len])));
            cells = &cells[len..];
        }
        Self(pieces)
    }

    pub fn vector(dice: &mut Dice, dtype: Dtype, patterns: &[u64]) -> Self {
        Self::split(dice, patterns, |dice, part| Piece::numbers(dice, dtype, part, 1))
    }

    pub fn matrix(dice: &mut Dice, dtype: Dtype, patterns: &[u64], width: usize) -> Self {
        Self(vec![(patterns.len(), Piece::numbers(dice, dtype, patterns, width))])
    }

    /// Numbers so small that every dtype but bool holds them; bool too if they are 0 and 1.
    pub fn small(dice: &mut Dice, values: &[u64], width: usize) -> Self {
        let dtype = dice.pick(&DTYPES[usize::from(values.iter().any(|&value| value > 1))..]);
        let patterns: Vec<_> = values.iter().map(|&value| encode(dtype, value as i64)).collect();
        match width {
            1 => Self::vector(dice, dtype, &patterns),
            _ => Self::matrix(dice, dtype, &patterns, width),
        }
    }

    pub fn chunks(&self) -> Vec<Chunk<'_>> {
        let mut end = 0;
        let chunks = self.0.iter().map(|(len, piece)| {
            end += len;
            Chunk { cells: end - len..end, data: piece.data() }
        });
        chunks.collect()
    }
}

/// The values that a column of labels draws from.
pub enum Palette {
    Numbers(Dtype, Vec<u64>),
    Words(Vec<Option<String>>),
}

impl Palette {
    /// Usable values, but for the last, which may be anything.
    pub fn new(dice: &mut Dice, text: bool) -> Self {
        let len = dice.pick(&[1, 2, 2, 2, 3, 10, 40, 300]);
        if text {
            let stem = "x".repeat(dice.pick(&[0, 0, 0, 2, 7, 11, 14, 30]));
            let letters = dice.pick(&[2, 4, 8]);
            let mut words = dice.many(len, |dice| {
                let alphabet = &['a', 'b', '\0', 'é', '\u{1}', 'ā', '猫', '🐈'][..letters];
                let len = dice.below(5);
                Some(stem.chars().chain(dice.many(len, |dice| dice.pick(alphabet))).collect())
            });
            words.push(None);
            return Self::Words(words);
        }
        let dtype = dice.pick(&DTYPES);
        let first = dice.pick(&[0, 0, 0, -1, 1, 250, (1 << 24) - 1, (1 << 50) - 3, (1 << 51) - 1]);
        let first =
            if dice.one_in(8) { dice.pick(&[i64::MIN, i64::MAX - 1, -first]) } else { first };
        let step = dice.pick(&[1, 1, 1, 2, 1000, 1 << 40]);
        let mut patterns: Vec<_> =
            (0..len as i64).map(|at| encode(dtype, first.wrapping_add(at * step))).collect();
        patterns.push(any_pattern(dice, dtype, patterns[0], 6));
        Self::Numbers(dtype, patterns)
    }

    fn labels(&self) -> Vec<Option<Label>> {
        match self {
            Self::Numbers(dtype, patterns) => {
                patterns.iter().map(|&bits| Number::of(*dtype, bits).label()).collect()
            }
            Self::Words(words) => words
                .iter()
                .map(|word| word.as_ref().map(|word| Label::Text(word.into())))
                .collect(),
        }
    }

    fn piece(&self, dice: &mut Dice, picks: &[usize]) -> Piece {
        fn picked<T: Clone>(values: &[T], picks: &[usize]) -> Vec<T> {
            picks.iter().map(|&at| values[at].clone()).collect()
        }
        match self {
            Self::Numbers(dtype, bits) => Piece::numbers(dice, *dtype, &picked(bits, picks), 1),
            Self::Words(words) => Piece::text(dice, &picked(words, picks)),
        }
    }

    /// A column, and the label of each row if it has one. Some of its chunks are categorical.
    pub fn column(&self, dice: &mut Dice, rows: usize) -> (Stored, Vec<Option<Label>>) {
        let labels = self.labels();
        let (len, odd_one) = (labels.len(), labels.len() - 1);
        let mut picks = dice.many(rows, |dice| dice.below(odd_one));
        if dice.one_in(5) {
            picks.sort_unstable();
        }
        for _ in 0..dice.pick(&[0, 0, 0, 0, 1, 3]) {
            picks[dice.below(rows)] = odd_one;
        }
        let stored = Stored::split(dice, &picks, |dice, picks| {
            if !dice.one_in(4) {
                return self.piece(dice, picks);
            }
            // Each chunk orders its categories in its own way.
            let (turn, no_value) = (dice.below(len), dice.pick(&[-1, len as i32, i32::MAX]));
            let categories: Vec<_> = (0..len).map(|code| (code + turn) % len).collect();
            let values = Stored::split(dice, &categories, |dice, part| self.piece(dice, part));
            let code = |&at: &usize| match labels[at] {
                None if turn % 2 == 0 => no_value,
                _ => ((at + len - turn) % len) as i32,
            };
            let codes: Vec<_> = picks.iter().map(code).flat_map(i32::to_ne_bytes).collect();
            Piece::Coded(Cells::new(dice, &codes, 4, 1), Box::new(values))
        });
        (stored, picks.iter().map(|&at| labels[at].clone()).collect())
    }
}
