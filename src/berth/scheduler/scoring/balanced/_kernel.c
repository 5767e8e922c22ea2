/* The arithmetic of `balanced` for shapes without parts, in one call instead of a hundred.
 *
 * The NumPy code defines the result, and runs wherever this file was not compiled. Each function
 * here names the one that it follows, and must round as that does: the same types, in the same
 * order. tests/scheduler/test_balanced_kernel.py compares the two to the bit.
 */

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#if FLT_EVAL_METHOD != 0 || __FAST_MATH__ || __ASSOCIATIVE_MATH__ || __RECIPROCAL_MATH__
#error "This compiler would not round as NumPy does."
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define EACH(i, count) for (Py_ssize_t i = 0; i < (count); i++)

enum { MOST_BANDS = 16, MOST_SLOTS = 30000 };
static const double PLENTY = 1e30;

/* What one call has borrowed or allocated. After a failure, every later request gives NULL. */

typedef struct Loan {
    struct Loan *next;
    Py_buffer view;
    double memory[];
} Loan;

typedef struct {
    Loan *last;
    bool failed;
} Loans;

static void *allocate(Loans *loans, Py_ssize_t count, size_t size)
{
    if (loans->failed)
        return NULL;
    Loan *loan = PyMem_Malloc(sizeof(Loan) + count * size);
    if (!loan) {
        loans->failed = true;
        return PyErr_NoMemory();
    }
    loan->next = loans->last;
    loan->view.obj = NULL;
    loans->last = loan;
    return loan->memory;
}

static void require(Loans *loans, bool holds, const char *complaint)
{
    if (!holds && !loans->failed) {
        PyErr_SetString(PyExc_ValueError, complaint);
        loans->failed = true;
    }
}

/* The items of a contiguous array, which must have at least `count` of this size. */
static void *borrow(Loans *loans, PyObject *array, Py_ssize_t count, Py_ssize_t size)
{
    if (!allocate(loans, 0, 0))
        return NULL;
    Py_buffer *view = &loans->last->view;
    loans->failed = !array || PyObject_GetBuffer(array, view, PyBUF_ND) < 0;
    require(loans, !loans->failed && view->itemsize == size && view->len >= count * size,
            "An array is too short, or of another type.");
    return loans->failed ? NULL : view->buf;
}

/* `borrow` for each array in a tuple. */
static void *borrow_each(Loans *loans, PyObject *arrays, Py_ssize_t arrays_count, Py_ssize_t count,
                         Py_ssize_t size)
{
    void **each = allocate(loans, arrays_count, sizeof *each);
    for (Py_ssize_t i = 0; i < arrays_count && !loans->failed; i++)
        each[i] = borrow(loans, PyTuple_GetItem(arrays, i), count, size);
    return each;
}

/* Returns `result`, unless something has failed. */
static PyObject *give_back(Loans *loans, double result)
{
    for (Loan *loan = loans->last, *next; loan; loan = next) {
        next = loan->next;
        PyBuffer_Release(&loan->view);
        PyMem_Free(loan);
    }
    return loans->failed ? NULL : PyFloat_FromDouble(result);
}

/* Slots. The fields are those of kernel.SlotArrays. */

typedef struct {
    Py_ssize_t bands, rows, classes;
    const int64_t **free;
    const float *per_amount;
    const bool *accepting;
    int16_t *slots;
    int64_t *room;
} Slots;

static Slots read_slots(Loans *loans, PyObject *tuple)
{
    Slots s = {0};
    PyObject *free, *per_amount, *accepting, *slots, *room;
    loans->failed = !PyArg_ParseTuple(tuple, "nnO!OOOO", &s.bands, &s.rows, &PyTuple_Type, &free,
                                      &per_amount, &accepting, &slots, &room);
    require(loans, 0 <= s.bands && s.bands <= MOST_BANDS, "There are too many bands.");
    if (loans->failed)
        return s;
    s.classes = PyTuple_Size(free);
    s.free = borrow_each(loans, free, s.classes, s.rows, sizeof **s.free);
    s.per_amount = borrow(loans, per_amount, s.classes * s.bands, sizeof *s.per_amount);
    s.accepting = borrow(loans, accepting, s.bands * s.rows, sizeof *s.accepting);
    s.slots = borrow(loans, slots, s.bands * s.rows, sizeof *s.slots);
    s.room = borrow(loans, room, s.bands, sizeof *s.room);
    return s;
}

/* SlotCounter.count, for one host once it has given up `taken` of each class. */
static void count_slots(const Slots *s, Py_ssize_t row, const float *taken, float *counts)
{
    EACH(band, s->bands) counts[band] = MOST_SLOTS;
    EACH(class, s->classes) {
        float free = (float)(double)MAX(s->free[class][row], 0) - (taken ? taken[class] : 0);
        float padded = MAX(free, 0) + 0.5f;
        EACH(band, s->bands) {
            float fitting = s->per_amount[class * s->bands + band] * padded;
            counts[band] = MIN(counts[band], fitting);
        }
    }
    EACH(band, s->bands) counts[band] = (float)(int)counts[band];
}

/* SlotCache._count_again */
static PyObject *recount(PyObject *module, PyObject *args)
{
    PyObject *slots, *hosts;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &slots, &PyList_Type, &hosts))
        return NULL;
    Loans loans = {0};
    Slots s = read_slots(&loans, slots);
    for (Py_ssize_t i = 0; i < PyList_Size(hosts) && !loans.failed; i++) {
        Py_ssize_t row = PyLong_AsSsize_t(PyList_GetItem(hosts, i));
        require(&loans, 0 <= row && row < s.rows, "A row is out of range.");
        if (loans.failed)
            break;
        float counts[MOST_BANDS];
        count_slots(&s, row, NULL, counts);
        EACH(band, s.bands) {
            Py_ssize_t cell = band * s.rows + row;
            int16_t count = s.accepting[cell] ? (int16_t)counts[band] : 0;
            s.room[band] += count - s.slots[cell];
            s.slots[cell] = count;
        }
    }
    return give_back(&loans, 0);
}

/* One decision. The first fields are those of kernel.ShapeFacts, and the rest those of Outlook. */

typedef struct {
    Py_ssize_t classes, fleet_hosts, serving_hosts, half;
    const int64_t **free;
    const bool **offered; /* NULL if every host has every class. */
    const double *asked, *capacity, *amounts, *served, *foreign;
    const float *taken;
    double roomy_host, mix_weight, left_over;

    double *prices, *mix, size, per_host;
    float worth[MOST_BANDS], roomy[MOST_BANDS];
} Question;

static Question read_question(Loans *loans, PyObject *tuple, const Slots *s)
{
    Question q = {0};
    PyObject *free, *offered, *asked, *capacity, *amounts, *served, *foreign, *taken;
    loans->failed = loans->failed ||
                    !PyArg_ParseTuple(tuple, "nnnO!OOOOOOOddd", &q.fleet_hosts, &q.serving_hosts,
                                      &q.half, &PyTuple_Type, &free, &offered, &asked, &capacity,
                                      &amounts, &served, &foreign, &taken, &q.roomy_host,
                                      &q.mix_weight, &q.left_over);
    require(loans, q.half > 0, "No host may be tried.");
    if (loans->failed)
        return q;
    q.classes = PyTuple_Size(free);
    q.free = borrow_each(loans, free, q.classes, s->rows, sizeof **q.free);
    if (offered != Py_None)
        q.offered = borrow_each(loans, offered, q.classes, s->rows, sizeof **q.offered);
    q.asked = borrow(loans, asked, q.classes, sizeof(double));
    q.capacity = borrow(loans, capacity, q.classes, sizeof(double));
    q.amounts = borrow(loans, amounts, q.classes * s->bands, sizeof(double));
    q.served = borrow(loans, served, s->bands, sizeof(double));
    q.foreign = borrow(loans, foreign, s->bands, sizeof(double));
    q.taken = borrow(loans, taken, s->classes, sizeof(float));
    q.prices = allocate(loans, q.classes, sizeof(double));
    q.mix = allocate(loans, q.classes, sizeof(double));
    return q;
}

static double *read_numbers(Loans *loans, PyObject *list, Py_ssize_t count)
{
    double *numbers = allocate(loans, count, sizeof *numbers);
    for (Py_ssize_t i = 0; i < count && !loans->failed; i++) {
        PyObject *item = PyList_GetItem(list, i);
        loans->failed = !item || ((numbers[i] = PyFloat_AsDouble(item)) == -1 && PyErr_Occurred());
    }
    return numbers;
}

/* Outlook.__init__, and the factors of _slots_lost. It changes `used` and `servers`. */
static void look_out(Question *q, const Slots *s, double *used, double *servers)
{
    double fullest = -INFINITY, size = 0;
    EACH(class, q->classes) {
        used[class] += q->capacity[class] / q->fleet_hosts;
        fullest = MAX(fullest, used[class] / q->capacity[class]);
    }
    EACH(class, q->classes) {
        q->prices[class] = used[class] / q->capacity[class] / fullest / q->capacity[class];
        size += q->asked[class] * q->prices[class];
    }
    size = size ? size : 1;

    double sizes[MOST_BANDS], weights[MOST_BANDS], all_sizes = 0, all_servers = 0, all_weights = 0;
    EACH(band, s->bands) {
        sizes[band] = 0;
        EACH(class, q->classes)
            sizes[band] += q->amounts[class * s->bands + band] * q->prices[class];
        sizes[band] += q->foreign[band];
        servers[band] *= q->served[band];
        weights[band] = servers[band] * (s->room[band] > 0) / (double)(s->room[band] + 1);
        all_sizes += sizes[band] * servers[band];
        all_servers += servers[band];
        all_weights += weights[band];
    }
    double typical = (all_sizes + size) / (all_servers + 1), booked = 0;
    q->size = size / typical;
    q->per_host = typical * q->serving_hosts;
    EACH(band, s->bands) {
        sizes[band] /= typical;
        q->worth[band] = (float)(weights[band] / (all_weights ? all_weights : 1) * sizes[band]);
        q->roomy[band] = (float)(q->roomy_host * q->per_host * sizes[band]);
    }
    EACH(class, q->classes) {
        q->prices[class] /= typical;
        booked += used[class] * q->prices[class];
    }
    EACH(class, q->classes) {
        double urgency = used[class] / q->capacity[class] / fullest;
        q->mix[class] = used[class] / booked * urgency * urgency * urgency;
    }
}

/* in_typical_servers, of what one host has free. */
static double free_worth(const Question *q, Py_ssize_t row)
{
    double worth = 0;
    EACH(class, q->classes) worth += (double)MAX(q->free[class][row], 0) * q->prices[class];
    return worth;
}

/* _mix_lost */
static double mix_lost(const Question *q, Py_ssize_t row)
{
    double before = PLENTY, after = PLENTY, offered = 0, whole = 0;
    EACH(class, q->classes) {
        double worth = q->mix[class] * q->prices[class];
        whole += worth;
        if (q->offered && !q->offered[class][row])
            continue;
        double free = (double)MAX(q->free[class][row], 0);
        before = MIN(before, free / q->mix[class]);
        after = MIN(after, (free - q->asked[class]) / q->mix[class]);
        offered += worth;
    }
    double lost = before - MAX(after, 0);
    return q->offered ? lost * offered / whole : lost;
}

/* try_hosts, for one host. Its lost slots go to every `stride`th item of `lost`. */
static double try_host(const Question *q, const Slots *s, Py_ssize_t row, float *lost,
                       Py_ssize_t stride)
{
    float counts[MOST_BANDS];
    double cost = 0;
    count_slots(s, row, q->taken, counts);
    EACH(band, s->bands) {
        float before = s->slots[band * s->rows + row], after = MIN(counts[band], before);
        lost[band * stride] = before - after;
        cost += (before - after) * q->worth[band] * (1 + q->roomy[band] * (before + after));
    }
    cost += q->mix_weight * mix_lost(q, row);
    return cost + q->left_over * q->per_host * free_worth(q, row);
}

/* The value of this rank, from 0. `heap` has room for rank + 1, and keeps the lowest so far. */
static double of_rank(const double *values, Py_ssize_t count, Py_ssize_t rank, double *heap)
{
    EACH(i, rank + 1) heap[i] = INFINITY;
    EACH(i, count) {
        if (values[i] >= heap[0])
            continue;
        Py_ssize_t at = 0;
        for (Py_ssize_t child = 1; child <= rank; at = child, child = 2 * at + 1) {
            child += child < rank && heap[child + 1] > heap[child];
            if (heap[child] <= values[i])
                break;
            heap[at] = heap[child];
        }
        heap[at] = values[i];
    }
    return heap[0];
}

/* _shortlist: cut more than 2 * half rows down to that many. `free` has room for count + half. */
static void shortlist(const Question *q, Py_ssize_t *rows, Py_ssize_t count, double *free)
{
    EACH(i, count) free[i] = free_worth(q, rows[i]);
    double limit = of_rank(free, count, q->half - 1, free + count);
    Py_ssize_t ties = q->half, kept = 0, others = 0, sampled = 0, next_sample = 0;
    EACH(i, count) ties -= free[i] < limit;
    EACH(i, count) {
        if (free[i] < limit || (free[i] == limit && ties-- > 0)) {
            rows[kept++] = rows[i];
        } else if (others++ == next_sample && sampled < q->half) {
            rows[kept++] = rows[i];
            next_sample = ++sampled * (count - q->half) / q->half;
        }
    }
}

/* try_states. It fills `costs`, `lost` and `stand_in`, and returns the outlook's size. */
static PyObject *try_states(PyObject *module, PyObject *args)
{
    PyObject *slots, *question, *used_list, *servers_list, *states_array, *hosts_array;
    PyObject *costs_array, *lost_array, *stand_in_array;
    Py_ssize_t state_count, count;
    if (!PyArg_ParseTuple(args, "O!O!OOOnOnOOO", &PyTuple_Type, &slots, &PyTuple_Type, &question,
                          &used_list, &servers_list, &states_array, &state_count, &hosts_array,
                          &count, &costs_array, &lost_array, &stand_in_array))
        return NULL;
    Loans loans = {0};
    Slots s = read_slots(&loans, slots);
    require(&loans, count >= 0 && state_count >= 0, "A count is negative.");
    Question q = read_question(&loans, question, &s);
    Py_ssize_t most = 2 * q.half;
    double *used = read_numbers(&loans, used_list, q.classes);
    double *servers = read_numbers(&loans, servers_list, s.bands);
    const Py_ssize_t *states = borrow(&loans, states_array, s.rows, sizeof *states);
    const Py_ssize_t *hosts = borrow(&loans, hosts_array, count, sizeof *hosts);
    double *costs = borrow(&loans, costs_array, count, sizeof *costs);
    float *lost = borrow(&loans, lost_array, s.bands * most, sizeof *lost);
    Py_ssize_t *stand_in = borrow(&loans, stand_in_array, count, sizeof *stand_in);
    Py_ssize_t *tried = allocate(&loans, MIN(count, state_count) + 1, sizeof *tried);
    double *scratch = allocate(&loans, MIN(count, state_count) + most, sizeof *scratch);
    int32_t *place = allocate(&loans, state_count, sizeof *place); /* By state, in `tried`. */
    if (loans.failed)
        return give_back(&loans, 0);

    enum { UNSEEN = -1, UNTRIED = -2 };
    Py_ssize_t unlike = 0, worst = 0;
    EACH(state, state_count) place[state] = UNSEEN;
    EACH(i, count) {
        Py_ssize_t row = hosts[i];
        if (row < 0 || row >= s.rows || states[row] < 0 || states[row] >= state_count) {
            require(&loans, false, "A row or its state is out of range.");
            return give_back(&loans, 0);
        }
        if (place[states[row]] == UNSEEN) {
            place[states[row]] = UNTRIED;
            tried[unlike++] = row;
        }
    }
    look_out(&q, &s, used, servers);
    if (unlike > most)
        shortlist(&q, tried, unlike, scratch);
    EACH(i, MIN(unlike, most)) {
        scratch[i] = try_host(&q, &s, tried[i], lost + i, most);
        place[states[tried[i]]] = (int32_t)i;
        worst = scratch[i] > scratch[worst] ? i : worst;
    }
    EACH(state, state_count) place[state] = place[state] < 0 ? (int32_t)worst : place[state];
    EACH(i, count) costs[i] = scratch[stand_in[i] = place[states[hosts[i]]]];
    return give_back(&loans, q.size);
}

static PyMethodDef functions[] = {
    {"recount", recount, METH_VARARGS, NULL},
    {"try_states", try_states, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "_kernel", .m_methods = functions};

PyMODINIT_FUNC PyInit__kernel(void)
{
    return PyModuleDef_Init(&definition);
}
