//! Checks that draw an input, run a kernel at every SIMD level, and hold it to a naive answer.
//! The seeded tests and the fuzz target both run these.

mod dice;
mod stored;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

pub use dice::Dice;
use fastclf::column::{Chunk, Classes, Column, Dtype, Label, LabelReader, Truth, Window};
use fastclf::count::indicators::{Indicators, Matrices};
use fastclf::count::{Counted, Labelled};
use fastclf::error::{Error, Result};
use fastclf::rank::{Among, Scored, Shape, Sides, Wanted};
use fastclf::rows::{Reduction, classified, ranked};
use fastclf::simd;
use stored::{Palette, Stored};
use values::{DTYPES, Number};

const NO_AND_YES: [Label; 2] = [Label::Whole(0), Label::Whole(1)];

fn at_every_level(check: impl Fn()) {
    // The level is global, and tests run side by side.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for level in simd::level_names() {
        assert!(simd::set_level(level));
        check();
    }
}

fn matrix<'a>(name: &'a str, chunks: &'a [Chunk<'a>], width: usize) -> Column<'a> {
    Column { width, ..Column::new(name, chunks) }
}

fn bad_cell<T>(result: Result<T>) -> (String, usize) {
    match result {
        Err(Error::Value { argument, row, .. }) => (argument, row),
        other => panic!("a bad value gave {:?}", other.map(|_| "an answer")),
    }
}

fn assert_close(got: f64, expected: f64) {
    assert!((got - expected).abs() <= 1e-11 * expected.abs(), "{got} is not {expected}");
}

/// The decoder gives equal labels one code and others another, or names the first bad row.
pub fn labels(dice: &mut Dice, rows: usize) {
    let text = dice.one_in(2);
    let (stored, labels) = Palette::new(dice, text).column(dice, rows);
    let window = Window::new(dice.pick(&[0, -2, 251]), dice.pick(&[0, 1, 2, 300]));
    let (chunks, block) = (stored.chunks(), dice.pick(&[1, 7, 200, fastclf::column::BLOCK]));
    at_every_level(|| {
        let (classes, mut codes) = (Classes::new(window), vec![0; rows]);
        let mut reader = LabelReader::new(Column::new("y", &chunks), &classes);
        let read = (codes.chunks_mut(block).enumerate())
            .try_for_each(|(index, out)| reader.read(index * block, out));
        if let Some(row) = labels.iter().position(Option::is_none) {
            return assert_eq!(bad_cell(read), ("y".into(), row));
        }
        read.unwrap();
        drop(reader);
        let sorted = classes.into_sorted(|_| true).unwrap();
        assert!(sorted.is_sorted_by(|a, b| a.0 < b.0));
        let by_code: BTreeMap<_, _> = sorted.iter().map(|(label, code)| (code, label)).collect();
        assert!(codes.iter().map(|code| by_code[code]).eq(labels.iter().flatten()));
    });
}

/// The matrix, its cells and the totals per class, with and without weights.
pub fn counts(dice: &mut Dice, rows: usize) {
    let text = dice.one_in(3);
    let palette = Palette::new(dice, text);
    let (truth, true_labels) = palette.column(dice, rows);
    let palette = if dice.one_in(3) { Palette::new(dice, text) } else { palette };
    let (predicted, predictions) = palette.column(dice, rows);
    let weights = dice.many(rows, |dice| dice.below(4) as u64);
    let stored = [truth, predicted, Stored::small(dice, &weights, 1)];
    let chunks = stored.each_ref().map(Stored::chunks);
    let (truth, predicted) = (Column::new("t", &chunks[0]), Column::new("p", &chunks[1]));
    let plain = Labelled { truth, predicted, weights: None };
    let weighted = Labelled { weights: Some(Column::new("w", &chunks[2])), ..plain };

    let first_bad = [&true_labels, &predictions].map(|side| side.iter().position(Option::is_none));
    if first_bad != [None, None] {
        return at_every_level(|| {
            for (name, row) in [bad_cell(plain.totals::<()>()), bad_cell(weighted.matrix::<f64>())]
            {
                assert_eq!(Some(row), first_bad[usize::from(name == "p")]);
            }
        });
    }
    let distinct: BTreeSet<_> = true_labels.iter().chain(&predictions).flatten().collect();
    let classes: Vec<_> = distinct.into_iter().cloned().collect();
    let place = |label: &Option<Label>| classes.binary_search(label.as_ref().unwrap()).unwrap();
    let pairs: Vec<_> = true_labels.iter().map(place).zip(predictions.iter().map(place)).collect();
    let side = classes.len();
    let tally = |weights: &[u64]| {
        let (mut matrix, mut totals) = (vec![0; side * side], vec![0; 3 * side]);
        for (&(t, p), weight) in pairs.iter().zip(weights) {
            matrix[t * side + p] += weight;
            if t == p {
                totals[t] += weight;
            } else {
                totals[side + t] += weight;
                totals[2 * side + p] += weight;
            }
        }
        [matrix, totals]
    };
    let [matrix, totals] = tally(&vec![1; rows]);
    let sums = tally(&weights).map(|sums| sums.iter().map(|&sum| sum as f64).collect::<Vec<_>>());
    let cells = (0..side * side).map(|at| ((at / side) as u32, (at % side) as u32, matrix[at]));
    let cells: Vec<_> = cells.filter(|cell| cell.2 > 0).collect();
    fn check<T: PartialEq>(got: Result<Counted<Vec<T>>>, classes: &[Label], expected: &[T]) {
        let got = got.unwrap();
        assert_eq!(got.classes, classes);
        assert!(got.counts == expected);
    }
    at_every_level(|| {
        check(plain.matrix::<()>(), &classes, &matrix);
        check(plain.totals::<()>(), &classes, &totals);
        check(plain.cells::<()>(), &classes, &cells);
        check(weighted.matrix::<f64>(), &classes, &sums[0]);
        check(weighted.totals::<f64>(), &classes, &sums[1]);
    });
}

/// The rows of one score, with the weight of each class at it and above it.
struct Tie<'a> {
    score: Number,
    rows: &'a [usize],
    own: [u64; 2],
    above: [u64; 2],
}

/// Areas, the counts at each threshold, and where single rows stand.
pub fn ranking(dice: &mut Dice, rows: usize) {
    let (dtype, share) = (dice.pick(&DTYPES), dice.pick(&[0, 4, 128, 128, 252, 256]));
    let mut patterns = values::scores(dice, dtype, rows);
    let bad_row = (dtype.is_float() && dice.one_in(16)).then(|| dice.below(rows));
    bad_row.inspect(|&row| patterns[row] = u64::MAX >> (64 - 8 * dtype.size()));
    let flags = dice.many(rows, |dice| u64::from(dice.below(256) < share));
    let is_weighted = dice.one_in(3);
    let weights = dice.many(rows, |dice| if is_weighted { dice.below(4) as u64 } else { 1 });
    let stored = [
        Stored::small(dice, &flags, 1),
        Stored::vector(dice, dtype, &patterns),
        Stored::small(dice, &weights, 1),
    ];
    let chunks = stored.each_ref().map(Stored::chunks);
    let truth = Truth::among(Column::new("t", &chunks[0]), &NO_AND_YES).unwrap();
    let weight_column = is_weighted.then(|| Column::new("w", &chunks[2]));
    let scored = Scored::new(&truth, Column::new("s", &chunks[1]), weight_column).unwrap();
    if let Some(row) = bad_row {
        return at_every_level(|| {
            assert_eq!(bad_cell(scored.areas::<u64>(Wanted::default(), None)), ("s".into(), row));
            assert_eq!(bad_cell(scored.curve(Shape::Roc, true)), ("s".into(), row));
        });
    }

    let scores: Vec<_> = patterns.iter().map(|&bits| Number::of(dtype, bits)).collect();
    let mut order: Vec<_> = (0..rows).filter(|&row| weights[row] > 0).collect();
    order.sort_by(|&a, &b| scores[b].partial_cmp(&scores[a]).unwrap());
    let (mut ties, mut totals) = (Vec::new(), [0; 2]);
    for rows in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        let mut own = [0; 2];
        rows.iter().for_each(|&row| own[flags[row] as usize] += weights[row]);
        ties.push(Tie { score: scores[rows[0]], rows, own, above: totals });
        totals = [totals[0] + own[0], totals[1] + own[1]];
    }
    at_every_level(|| {
        check_areas(&scored, &ties, totals);
        check_curve(&scored, &ties, dtype);
        if !totals.contains(&0) {
            check_thinned_curves(&scored, &ties, totals);
        }
        if !is_weighted {
            let placements = scored.placements(Among::Opposite).unwrap();
            for (tie, row) in ties.iter().flat_map(|tie| tie.rows.iter().map(move |&r| (tie, r))) {
                let other = 1 - flags[row] as usize;
                assert_eq!(placements[row], 2 * tie.above[other] + tie.own[other]);
            }
            let ranks = [0, rows / 3, rows - 1];
            let found = scored.order_statistics(&ranks.map(|rank| rank as u64)).unwrap();
            assert_eq!(found, ranks.map(|rank| scores[order[rank]].float()));
        }
    });
}

fn check_areas(scored: &Scored, ties: &[Tie], [negatives, positives]: [u64; 2]) {
    let doubled_pairs = |lower: usize| -> u128 {
        let pairs = |tie: &Tie| tie.own[lower] * (2 * tie.above[1 - lower] + tie.own[1 - lower]);
        ties.iter().map(pairs).map(u128::from).sum()
    };
    let precision = |Tie { own, above, .. }: &Tie| {
        (own[1] * (above[1] + own[1])) as f64 / (above[0] + above[1] + own[0] + own[1]) as f64
    };
    for (precise, detail) in [(false, false), (true, false), (false, true)] {
        let wanted = Wanted { precision: precise, detail, max_fpr: 1.0 };
        let areas = scored.areas::<u64>(wanted, None).unwrap();
        assert_eq!(areas.totals, Sides::new(positives, negatives));
        assert_eq!([areas.right, areas.wrong], [0, 1].map(doubled_pairs));
        if precise {
            assert_close(areas.precision, ties.iter().map(precision).sum());
        }
        if detail && positives * negatives > 0 {
            assert_close(areas.partial, areas.right as f64 / (2 * positives * negatives) as f64);
        }
    }
}

fn check_curve(scored: &Scored, ties: &[Tie], dtype: Dtype) {
    let curve = scored.curve(Shape::Counts, false).unwrap();
    assert_eq!([curve.x.len(), curve.y.len(), curve.thresholds.len()], [ties.len(); 3]);
    let widest = match dtype {
        Dtype::U64 => dtype,
        _ if dtype.is_float() => Dtype::F64,
        _ => Dtype::I64,
    };
    for (at, tie) in ties.iter().enumerate() {
        let reached = [0, 1].map(|class| (tie.above[class] + tie.own[class]) as f64);
        assert_eq!([curve.x[at], curve.y[at]], reached);
        assert_eq!(Number::of(widest, curve.thresholds[at]), tie.score);
    }
}

fn check_thinned_curves(scored: &Scored, ties: &[Tie], totals: [u64; 2]) {
    let corners = |turns: fn([u64; 2], [u64; 2]) -> bool| {
        let is_end = |at: usize| at == 0 || at == ties.len() - 1;
        let kept =
            (0..ties.len()).filter(|&at| is_end(at) || turns(ties[at].own, ties[at + 1].own));
        let reached = |tie: &Tie| [0, 1].map(|class| (tie.above[class] + tie.own[class]) as f64);
        kept.map(|at| reached(&ties[at])).collect::<Vec<_>>().into_iter()
    };
    let points = |shape| {
        let curve = scored.curve(shape, true).unwrap();
        curve.x.into_iter().zip(curve.y)
    };
    let [negatives, positives] = totals.map(|total| total as f64);
    let roc = corners(|into, out| into != out).map(|[fp, tp]| (fp / negatives, tp / positives));
    assert!(points(Shape::Roc).eq([(0.0, 0.0)].into_iter().chain(roc)));
    let falling = corners(|into, out| into[1] + out[1] > 0);
    let rising = falling.rev().map(|[fp, tp]| (tp / (tp + fp), tp / positives));
    assert!(points(Shape::PrecisionRecall).eq(rising.chain([(1.0, 0.0)])));
}

fn shape(dice: &mut Dice, cells: usize) -> (usize, usize) {
    let width = dice.pick(&[2, 3, 5, 8, 17, 64, 161, 300]).min(cells.max(2));
    (cells.div_ceil(width), width)
}

/// Multilabel counts, per label and per row.
pub fn indicators(dice: &mut Dice, cells: usize) {
    let ((rows, width), share) = (shape(dice, cells), dice.pick(&[10, 128, 256]));
    let marks =
        [(); 2].map(|()| dice.many(rows * width, |dice| u64::from(dice.below(256) < share)));
    let weights = dice.many(rows, |dice| dice.below(4) as u64);
    let stored = [(&marks[0], width), (&marks[1], width), (&weights, 1)]
        .map(|(values, width)| Stored::small(dice, values, width));
    let chunks = stored.each_ref().map(Stored::chunks);
    let pair = Matrices::Dense([matrix("t", &chunks[0], width), matrix("p", &chunks[1], width)]);

    let (mut per_label, mut sums) = (vec![0; 4 * width], vec![0.0; 4 * width]);
    let mut per_row = vec![[0; 3]; rows];
    for (cell, both) in marks[0].iter().zip(&marks[1]).enumerate() {
        let kind = [(&1, &1), (&1, &0), (&0, &1), (&0, &0)].iter().position(|&known| known == both);
        let (kind, row, label) = (kind.unwrap(), cell / width, cell % width);
        per_label[kind * width + label] += 1;
        sums[kind * width + label] += weights[row] as f64;
        if kind < 3 {
            per_row[row][kind] += 1;
        }
    }
    let plain = Indicators::new(pair, None).unwrap();
    let weighted = Indicators::new(pair, Some(Column::new("w", &chunks[2]))).unwrap();
    at_every_level(|| {
        assert_eq!(plain.per_label::<()>().unwrap(), per_label);
        assert_eq!(plain.per_row().unwrap(), per_row);
        assert_eq!(weighted.per_label::<f64>().unwrap(), sums);
    });
}

/// The value of each row under top-k, coverage and the ranking loss.
pub fn row_values(dice: &mut Dice, cells: usize) {
    let ((rows, width), dtype) = (shape(dice, cells), dice.pick(&DTYPES));
    let (patterns, k) = (values::scores(dice, dtype, rows * width), 1 + dice.below(width));
    let classes = dice.many(rows, |dice| dice.below(width.min(100)) as u64);
    let marks = dice.many(rows * width, |dice| dice.below(2) as u64);
    let stored = [
        Stored::small(dice, &classes, 1),
        Stored::small(dice, &marks, width),
        Stored::matrix(dice, dtype, &patterns, width),
    ];
    let chunks = stored.each_ref().map(Stored::chunks);
    let truth = Truth::among_codes(Column::new("t", &chunks[0]), width);
    let (relevance, scores) = (matrix("m", &chunks[1], width), matrix("s", &chunks[2], width));

    let values: Vec<_> = patterns.iter().map(|&bits| Number::of(dtype, bits)).collect();
    let (mut hits, mut coverage, mut losses) = (Vec::new(), Vec::new(), Vec::new());
    for ((row, marks), &class) in values.chunks(width).zip(marks.chunks(width)).zip(&classes) {
        let own = (row[class as usize], class as usize);
        hits.push(f64::from((0..width).filter(|&at| (row[at], at) > own).count() < k));
        let [bad, good] = [0, 1].map(|mark| {
            (0..width).filter(|&at| marks[at] == mark).map(|at| row[at]).collect::<Vec<_>>()
        });
        let reaching = |among: &[Number], score| among.iter().filter(|&&s| s >= score).count();
        coverage.push(good.iter().map(|&score| reaching(row, score)).max().unwrap_or(0) as f64);
        let misordered: usize = good.iter().map(|&score| reaching(&bad, score)).sum();
        losses.push(misordered as f64 / (good.len() * bad.len()).max(1) as f64);
    }
    let each = Reduction { weights: None, keep_rows: true };
    at_every_level(|| {
        let classified = classified::Classified { truth: &truth, scores };
        let (top_k, _) = classified.sums(classified::Measure::TopK(k), 0.0, each).unwrap();
        assert_eq!((top_k.total, &top_k.rows), (hits.iter().sum(), &hits));
        let ranked = |measure| ranked::sums(relevance, scores, measure, each).unwrap().rows;
        assert_eq!(ranked(ranked::Measure::Coverage), coverage);
        assert_eq!(ranked(ranked::Measure::RankingLoss), losses);
    });
}
