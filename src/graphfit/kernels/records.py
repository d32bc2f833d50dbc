"""Arrays and tuples in generated code, taken apart without a trip through memory."""

from typing import Any

from llvmlite import ir


def field_of(context: Any, builder: Any, kind: Any, record: Any, name: str) -> Any:
    """A field of a value of a Numba type, such as the data of an array."""
    return context.data_model_manager[kind].get(builder, record, name)


class RecordBuilder(ir.IRBuilder):
    """Takes a field from where it was put, so that most records need never be built."""

    def extract_value(self, agg: Any, idx: Any, name: str = "") -> Any:
        place, record = idx if isinstance(idx, list | tuple) else [idx], agg
        while isinstance(record, ir.InsertValue) and len(place) == len(record.indices) == 1:
            if record.indices[0] == place[0]:
                return record.value
            record = record.aggregate
        return super().extract_value(agg, idx, name)

    def drop_unused_records(self) -> None:
        """Call when the function is complete."""
        steps = [step for block in self.function.blocks for step in block.instructions]
        waiting = [step for step in steps if not isinstance(step, ir.InsertValue)]
        used = set(map(id, waiting))
        while waiting:
            step = waiting.pop()
            for operand in (
                [value for value, _ in step.incomings]
                if isinstance(step, ir.PhiInstr)
                else step.operands
            ):
                if isinstance(operand, ir.InsertValue) and id(operand) not in used:
                    used.add(id(operand))
                    waiting.append(operand)
        for block in self.function.blocks:
            block.instructions[:] = [step for step in block.instructions if id(step) in used]
