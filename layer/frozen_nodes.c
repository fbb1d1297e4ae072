#include "layer/frozen_nodes.h"

static int take_node(struct frozen_index *index, uint64_t id)
{
	scoped_vector struct frame_list way = {0};
	int err = 0;

	for (uint64_t below = index->size; frozen_may_have(index, id);) {
		const int64_t position = frozen_search(index, id | FROZEN_NODE_KEY, 0);
		struct frozen_slot node = {0};
		struct frozen_slot name;

		if ((uint64_t)position != index->layer.slots &&
		    frozen_read_slot(index, (uint64_t)position, &node) < 0)
			return -EBADMSG;
		if (node.key != (id | FROZEN_NODE_KEY))
			break;
		/* A directory's frame comes before those of its names, so the way has no loop. */
		if (frozen_read_slot(index, node.place, &name) < 0 || name.place >= below)
			return -EBADMSG;
		if (frozen_is_taken(index, name.place))
			break;
		if (!vector_push(&way, name.place))
			return -ENOMEM;
		below = name.place;
		id = name.key;
	}
	while (err == 0 && way.count > 0)
		err = frozen_take_frame(index, way.items[--way.count]);
	return err;
}

int frozen_take_for(struct frozen_index *index, const struct record *record)
{
	return take_node(index, record->entry.directory)
		       ?: frozen_take_name(index, record->entry.directory, record->entry.name)
		       ?: take_node(index, record->id);
}

int frozen_check_slots(const struct frozen_index *index)
{
	struct frozen_slot slot;
	int err = 0;

	for (uint64_t i = 0; i < index->layer.slots && err == 0; i++)
		err = frozen_read_slot(index, i, &slot);
	return err;
}
